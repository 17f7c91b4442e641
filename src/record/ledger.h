/* What each thread counted and what its samples weigh. The difference was never sampled, and must be shown too. */
#pragma once

#include "base/hash.h"
#include "base/intern.h"
#include "record/plan.h"

/** A thread from its start to its end. A later thread with the same id has another account. */
struct sm_account {
	int pid, tid;
	uint32_t ancestor; /* the account of the target's thread that it descends from, or is */
	uint64_t first_time, last_time;
	uint64_t cpu_time;
	uint64_t uncounted_time; /* on a CPU before counting started */
	uint64_t ended_in_round; /* the ledger's `round` when its end was read; 0 while it lives */
	bool has_cpu_time;
};

/** One event in one account. */
struct sm_entry {
	uint64_t sampled;
	uint64_t period;	/* of its latest sample */
	uint64_t counted;	/* by this thread alone, if `has_counted` */
	uint64_t family_count;	/* in an ancestor: by all its descendants too */
	uint32_t first_samples; /* one for each CPU on which it was sampled */
	bool has_counted;
};

struct sm_ledger {
	const struct sm_record_plan *plan;
	SM_VEC(struct sm_account) accounts;
	SM_VEC(struct sm_entry) entries; /* by account, then event */
	struct sm_map latest;		 /* by tid: its account, counted from 1 */
	uint64_t round;			 /* how often the rings were read */
};

static inline struct sm_ledger sm_ledger_of(const struct sm_record_plan *plan)
{
	return (struct sm_ledger){ .plan = plan };
}

/** Finds or opens the account of @thread, seen at @time. It descends from the target's thread @ancestor_tid. */
struct sm_error *sm_ledger_account(struct sm_ledger *ledger, struct sm_thread_id thread, int ancestor_tid,
				   uint64_t time, uint32_t *account);

static inline void sm_account_seen(struct sm_account *account, uint64_t time)
{
	if (time && (!account->first_time || time < account->first_time))
		account->first_time = time;
	account->last_time = SM_MAX(account->last_time, time);
}

/** The latest account of @tid, or SM_NONE. */
static inline uint32_t sm_ledger_find(const struct sm_ledger *ledger, int tid)
{
	return (uint32_t)sm_map_get(&ledger->latest, (uint32_t)tid, 0) - 1;
}

static inline struct sm_entry *sm_ledger_entry(const struct sm_ledger *ledger, uint32_t account, size_t event)
{
	return &ledger->entries.items[account * ledger->plan->events.specs.count + event];
}

/**
 * Sets, for each account, what it counted of @event beyond its samples. The sum over a family, which is one of the
 * target's threads with its descendants, is exact. So is a thread whose own count is known; the others' are estimates.
 */
struct sm_error *sm_ledger_remainders(const struct sm_ledger *ledger, size_t event, uint64_t *remainders);

/** How many of the processes that the target started have not ended. */
size_t sm_ledger_living_processes(const struct sm_ledger *ledger);

void sm_ledger_clear(struct sm_ledger *ledger);
