#include "record/totals.h"

#include "model/silence.h"
#include "perfdata/encode.h"

/* A PERF_RECORD_READ: what the thread of @account never sampled, or with NULL the total of @event and its group. */
static void put_reading(const struct sm_evlist *evlist, size_t event, const struct sm_account *account, uint16_t misc,
			uint64_t unsampled, struct sm_buf *out)
{
	const struct sm_event_spec *spec = sm_evlist_spec(evlist, event);
	size_t members = !account && spec->sample_read ? sm_group_size(&evlist->plan->events, event) : 1;
	size_t start = sm_perf_begin_record(out, PERF_RECORD_READ, misc);
	uint32_t kind = (uint32_t)(account ? SM_UNSAMPLED_ID : SM_COUNTED_TOTAL_ID);
	struct sm_thread_id thread = { account ? account->pid : -1, account ? account->tid : -1 };
	uint64_t format = spec->attr.read_format;
	/* For a thread, the places of the two times hold the end and the start of its life. */
	struct sm_count count = account ? (struct sm_count){ .value = unsampled,
							     .enabled = account->last_time,
							     .running = account->first_time }
					: sm_evlist_total(evlist, event);

	sm_put32(out, kind); /* in place of a pid and a tid */
	sm_put32(out, kind);
	sm_put64(out, format & PERF_FORMAT_GROUP ? members : count.value);
	sm_put64(out, count.enabled);
	sm_put64(out, count.running);
	for (size_t member = event; member < event + members; member++) {
		if (format & PERF_FORMAT_GROUP)
			sm_put64(out, (member == event ? count : sm_evlist_total(evlist, member)).value);
		sm_put64(out, sm_evlist_id(evlist, member));
		if (format & PERF_FORMAT_LOST)
			sm_put64(out, 0); /* other records tell of those */
	}
	sm_record_end(evlist->plan, out, start, sm_evlist_id(evlist, event), thread);
}

/* A clock counts all time, whichever part of it may be sampled. */
static bool skips_ticks(const struct sm_event_spec *spec)
{
	const struct perf_event_attr *attr = &spec->attr;

	return sm_event_is_clock(attr) && !spec->sample_read &&
	       (attr->exclude_kernel || attr->exclude_user || attr->exclude_idle);
}

/* Whether all that it counts was asked for. Time in the kernel was, if only a lack of privilege leaves it out. */
static bool counts_what_was_asked(const struct sm_evlist *evlist, const struct sm_event_spec *spec)
{
	return !skips_ticks(spec) ||
	       (!spec->levels_given && !spec->attr.exclude_idle && !evlist->request->opts->user_only &&
		evlist->request->target->kind != SM_TARGET_CPUS);
}

static void put_remainder(const struct sm_evlist *evlist, size_t event, uint32_t index, uint64_t remainder,
			  struct sm_buf *out)
{
	const struct sm_event_spec *spec = sm_evlist_spec(evlist, event);
	const struct sm_account *account = &evlist->ledger.accounts.items[index];
	uint64_t cpus = SM_MAX(sm_ledger_entry(&evlist->ledger, index, event)->first_samples, 1U);
	/* At most a period is unfinished on each CPU. The rest are the ticks that fell in the kernel. */
	uint64_t unfinished = skips_ticks(spec) ? SM_MIN(remainder, spec->attr.sample_period * cpus) : remainder;

	if (unfinished)
		put_reading(evlist, event, account, PERF_RECORD_MISC_USER, unfinished, out);
	if (remainder > unfinished && counts_what_was_asked(evlist, spec))
		put_reading(evlist, event, account, PERF_RECORD_MISC_KERNEL, remainder - unfinished, out);
}

struct sm_error *sm_totals_put(const struct sm_evlist *evlist, struct sm_buf *out)
{
	const struct sm_event_list *events = &evlist->plan->events;
	uint32_t accounts = (uint32_t)evlist->ledger.accounts.count;
	SM_AUTO_FREE uint64_t *remainders = calloc(accounts + 1, sizeof(*remainders));

	SM_TRY_ALLOC(remainders);
	for (size_t event = 0; event < events->specs.count; event++) {
		const struct sm_event_spec *spec = &events->specs.items[event];

		if (!sm_evlist_id(evlist, event))
			continue;
		if (spec->sample_read ? spec->leader == event : counts_what_was_asked(evlist, spec))
			put_reading(evlist, event, NULL, 0, 0, out);
		if (skips_ticks(spec) && spec->attr.exclude_user)
			continue;
		SM_TRY(sm_ledger_remainders(&evlist->ledger, event, remainders));
		for (uint32_t account = 0; account < accounts; account++)
			put_remainder(evlist, event, account, remainders[account], out);
	}
	return sm_buf_check(out);
}

struct sm_error *sm_totals_warn(const struct sm_evlist *evlist, struct sm_warnings *warnings)
{
	const struct sm_event_list *planned = &evlist->plan->events;
	SM_AUTO_FREE SM_VEC(struct sm_event) events = { 0 };

	for (size_t i = evlist->plan->tracing ? SM_TRACE_EVENT + 1 : 0; i < planned->specs.count; i++) {
		const struct sm_event_spec *spec = &planned->specs.items[i];

		if (spec->only_read && !spec->sample_read) /* it only leads the loads */
			continue;
		SM_TRY(sm_vec_push(&events,
				   (struct sm_event){ .name = spec->name,
						      .precise = spec->attr.precise_ip,
						      .first_period = spec->attr.freq ? 0 : spec->attr.sample_period,
						      .has_counted = counts_what_was_asked(evlist, spec),
						      .counted = sm_evlist_total(evlist, i),
						      .samples = sm_evlist_samples(evlist, i) }));
	}
	return sm_silence_warn(events.items, events.count, warnings);
}
