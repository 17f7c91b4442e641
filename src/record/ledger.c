#include "record/ledger.h"

/* A thread's last records may be read a round after the one that ends it, from another CPU's ring. */
static bool is_closed(const struct sm_ledger *ledger, const struct sm_account *account, uint64_t time)
{
	return account->ended_in_round && account->ended_in_round < ledger->round &&
	       time > account->last_time + 1000000000;
}

struct sm_error *sm_ledger_account(struct sm_ledger *ledger, struct sm_thread_id thread, int ancestor_tid,
				   uint64_t time, uint32_t *index)
{
	*index = sm_ledger_find(ledger, thread.tid);
	if (*index == SM_NONE || is_closed(ledger, &ledger->accounts.items[*index], time)) {
		uint32_t ancestor = sm_ledger_find(ledger, ancestor_tid);

		*index = (uint32_t)ledger->accounts.count;
		ancestor = ancestor == SM_NONE ? *index : ledger->accounts.items[ancestor].ancestor;
		SM_TRY(sm_vec_resize(&ledger->entries, (*index + 1) * ledger->plan->events.specs.count));
		SM_TRY(sm_vec_push(&ledger->accounts, (struct sm_account){ thread.pid, thread.tid, ancestor }));
		SM_TRY(sm_map_put(&ledger->latest, (uint32_t)thread.tid, *index + 1));
	}
	sm_account_seen(&ledger->accounts.items[*index], time);
	return NULL;
}

struct family {
	uint64_t sampled, remainder, left;
	double cpu_time, known, guessed;
};

/* A thread's part of what its family never sampled: exact if it `is_known`, else a weight among the guesses. */
struct claim {
	double amount;
	bool is_known;
};

static struct claim claim_of(const struct sm_ledger *ledger, uint32_t index, size_t event, const struct family *family)
{
	const struct sm_event_spec *spec = &ledger->plan->events.specs.items[event];
	const struct sm_account *account = &ledger->accounts.items[index];
	const struct sm_entry *entry = sm_ledger_entry(ledger, index, event);
	double family_count = (double)sm_ledger_entry(ledger, account->ancestor, event)->family_count;
	bool is_timed = account->has_cpu_time && sm_event_is_clock(&spec->attr);

	if (entry->has_counted || is_timed) {
		uint64_t counted = is_timed ? account->cpu_time : entry->counted;

		return (struct claim){ (double)(counted - SM_MIN(counted, entry->sampled)), true };
	}
	/* On each CPU a thread leaves half a period on average. One with no sample leaves all that it counted. */
	if (entry->sampled)
		return (struct claim){ (double)entry->period * SM_MAX(entry->first_samples, 1U) / 2 };

	double period = spec->attr.freq ? 1 : (double)spec->attr.sample_period;
	if (!account->has_cpu_time || family->cpu_time <= 0)
		return (struct claim){ period / 2 };
	return (struct claim){ SM_MIN(family_count * (double)account->cpu_time / family->cpu_time, period) };
}

/* Two clocks differ a little on each thread. That must not all go to the few threads whose time is a guess. */
static uint64_t share_of(struct claim claim, const struct family *family, bool is_clock)
{
	double remainder = (double)family->remainder, for_guesses = SM_MAX(remainder - family->known, 0.0);

	if (family->known > 0 && (is_clock || family->guessed <= 0))
		for_guesses = SM_MIN(for_guesses, 2 * family->guessed);
	if (claim.amount <= 0)
		return 0;
	return (uint64_t)(claim.is_known ? claim.amount * (remainder - for_guesses) / family->known
					 : claim.amount * for_guesses / family->guessed);
}

struct sm_error *sm_ledger_remainders(const struct sm_ledger *ledger, size_t event, uint64_t *remainders)
{
	const struct sm_account *accounts = ledger->accounts.items;
	uint32_t count = (uint32_t)ledger->accounts.count;
	bool is_clock = sm_event_is_clock(&ledger->plan->events.specs.items[event].attr);
	SM_AUTO_FREE struct family *families = calloc(count + 1, sizeof(*families)); /* by ancestor */

	SM_TRY_ALLOC(families);
	for (uint32_t i = 0; i < count; i++) {
		families[accounts[i].ancestor].sampled += sm_ledger_entry(ledger, i, event)->sampled;
		families[accounts[i].ancestor].cpu_time += (double)accounts[i].cpu_time;
	}
	for (uint32_t i = 0; i < count; i++) {
		struct family *family = &families[accounts[i].ancestor];
		struct claim claim = claim_of(ledger, i, event, family);
		uint64_t family_count = sm_ledger_entry(ledger, i, event)->family_count;

		*(claim.is_known ? &family->known : &family->guessed) += claim.amount;
		if (accounts[i].ancestor == i)
			family->left = family->remainder = family_count - SM_MIN(family_count, family->sampled);
	}

	/* Backwards, so that each ancestor comes after its family, and takes what rounding has left. */
	for (uint32_t i = count; i--;) {
		struct family *family = &families[accounts[i].ancestor];
		uint64_t share = family->left ? share_of(claim_of(ledger, i, event, family), family, is_clock) : 0;

		remainders[i] = accounts[i].ancestor == i ? family->left : SM_MIN(share, family->left);
		family->left -= remainders[i];
	}
	return NULL;
}

size_t sm_ledger_living_processes(const struct sm_ledger *ledger)
{
	size_t count = 0;

	/* A thread that execs takes the id of its process, and never reports the end of its own. So that id decides. */
	sm_vec_each (account, &ledger->accounts)
		if (!account->ended_in_round && account->tid == account->pid &&
		    account != &ledger->accounts.items[account->ancestor])
			count++;
	return count;
}

void sm_ledger_clear(struct sm_ledger *ledger)
{
	sm_vec_clear(&ledger->accounts);
	sm_vec_clear(&ledger->entries);
	sm_map_clear(&ledger->latest);
}
