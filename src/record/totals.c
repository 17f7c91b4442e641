#include "record/totals.h"

#include "model/silence.h"
#include "perfdata/encode.h"

/* A PERF_RECORD_READ. Its counts are those of consecutive events from `event` on. */
struct reading {
	int32_t kind; /* in place of a pid and tid: SM_COUNTED_TOTAL_ID or SM_UNSAMPLED_ID */
	uint16_t misc;
	size_t event, members;
	struct sm_count count; /* of the first */
	struct sm_thread_id thread;
};

static void put_reading(const struct sm_evlist *evlist, struct reading reading, struct sm_buf *out)
{
	uint64_t format = sm_evlist_spec(evlist, reading.event)->attr.read_format;
	size_t start = sm_perf_begin_record(out, PERF_RECORD_READ, reading.misc);

	sm_put32(out, (uint32_t)reading.kind);
	sm_put32(out, (uint32_t)reading.kind);
	sm_put64(out, format & PERF_FORMAT_GROUP ? reading.members : reading.count.value);
	sm_put64(out, reading.count.enabled);
	sm_put64(out, reading.count.running);
	for (size_t member = reading.event; member < reading.event + reading.members; member++) {
		if (format & PERF_FORMAT_GROUP)
			sm_put64(out,
				 (member == reading.event ? reading.count : sm_evlist_total(evlist, member)).value);
		sm_put64(out, sm_evlist_id(evlist, member));
		if (format & PERF_FORMAT_LOST)
			sm_put64(out, 0); /* other records tell of those */
	}
	sm_record_end(evlist->plan, out, start, sm_evlist_id(evlist, reading.event), reading.thread);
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
	/* The places of the two times hold the end and the start of the thread's life. */
	struct reading reading = {
		SM_UNSAMPLED_ID,
		PERF_RECORD_MISC_USER,
		event,
		1,
		{ .value = remainder, .enabled = account->last_time, .running = account->first_time },
		{ account->pid, account->tid }
	};

	/* At most a period is unfinished on each CPU. The rest are the ticks that fell in the kernel. */
	if (skips_ticks(spec))
		reading.count.value = SM_MIN(
			remainder, spec->attr.sample_period *
					   SM_MAX(sm_ledger_entry(&evlist->ledger, index, event)->first_samples, 1U));
	if (reading.count.value)
		put_reading(evlist, reading, out);
	reading.misc = PERF_RECORD_MISC_KERNEL;
	reading.count.value = remainder - reading.count.value;
	if (reading.count.value && counts_what_was_asked(evlist, spec))
		put_reading(evlist, reading, out);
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
			put_reading(evlist,
				    (struct reading){ SM_COUNTED_TOTAL_ID,
						      0,
						      event,
						      spec->sample_read ? sm_group_size(events, event) : 1,
						      sm_evlist_total(evlist, event),
						      { -1, -1 } },
				    out);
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
