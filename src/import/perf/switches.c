#include "import/perf/switches.h"

#include <inttypes.h>

#include "base/text.h"
#include "import/perf/order.h"
#include "perfdata/sideband.h"
#include "stream/waits.h"

#define WORTH_A_WARNING 0.05

enum { TASK_STATES = 0xff }; /* of sched_switch's prev_state; the higher bits say that it was preempted */

struct switches {
	struct sm_session *session;
	struct sm_tree_sink *sink;
	struct sm_waits waits;
	uint32_t first_column; /* SM_NONE until there is a wait */
	bool samples_switches, has_other_samples;
	struct sm_map announced; /* by tid: sched_switch has begun the wait that a switch record will tell of too */
	uint64_t left, ended_by_sample;
};

static void switches_clear(struct switches *switches)
{
	sm_waits_clear(&switches->waits);
	sm_map_clear(&switches->announced);
}

static bool is_sched_switch(const struct sm_perf_event *event)
{
	if (event->attr.type != PERF_TYPE_TRACEPOINT || event->attr.freq || event->attr.sample_period > 1)
		return false;
	return event->tracepoint ? !strcmp(event->tracepoint->name, "sched_switch")
				 : sm_starts_with(event->name, "sched:sched_switch");
}

static bool is_context_switches(const struct sm_perf_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

bool sm_session_has_switches(const struct sm_session *session)
{
	bool has_switches = false;

	sm_vec_each (event, &session->file->header.events) {
		if (sm_perf_waiting(event) || !(event->attr.sample_type & PERF_SAMPLE_TIME) ||
		    (!sm_perf_is_counter(event) && event->attr.type != PERF_TYPE_SOFTWARE)) /* a trace */
			return false;
		has_switches |= event->attr.context_switch || is_sched_switch(event);
	}
	return has_switches;
}

static struct sm_error *add_columns(struct switches *switches)
{
	struct sm_profile *profile = switches->session->reading->profile;

	SM_TRY(sm_profile_add_event(profile, (struct sm_event){ SM_OFF_CPU_NAME, "ns" }, &switches->first_column));
	return sm_profile_add_event(profile, (struct sm_event){ SM_RUNQUEUE_NAME, "ns" }, &(uint32_t){ 0 });
}

static struct sm_error *take_wait(void *context, const struct sm_wait *wait)
{
	struct switches *switches = context;
	struct sm_cell cell;
	bool is_kept = true;

	if (switches->first_column == SM_NONE)
		SM_TRY(add_columns(switches));
	if (wait->stack)
		memcpy(&cell, wait->stack->data, sizeof(cell));
	else
		SM_TRY(sm_tree_sink_root(switches->sink, &wait->stamp, wait->stamp.time, &is_kept, &cell));
	if (!is_kept || cell.node == SM_ROOT)
		return NULL;
	cell.event = switches->first_column + (wait->kind == SM_READY);
	cell.value = wait->length;
	cell.samples = switches->samples_switches;
	return sm_tree_sink_add_wait(switches->sink, cell, wait->kind == SM_READY ? SM_WAIT_CPU : SM_WAIT_OTHER,
				     wait->stamp.time);
}

static bool find_field(const struct sm_perf_event *event, const struct sm_perf_sample *sample, const char *name,
		       uint64_t *value)
{
	const struct sm_tracepoint *tracepoint = event->tracepoint;

	for (size_t i = 0; tracepoint && i < tracepoint->field_count; i++) {
		if (strcmp(tracepoint->fields[i].name, name) != 0)
			continue;

		struct sm_cursor content = sm_tracepoint_content(&tracepoint->fields[i], sample->raw);
		*value = sm_tracepoint_take_item(&tracepoint->fields[i], &content);
		return !content.failed;
	}
	return false;
}

static struct sm_error *take_sched_switch(struct switches *switches, const struct sm_perf_event *event,
					  const struct sm_perf_sample *sample)
{
	uint64_t state, previous, next;
	bool is_ready = find_field(event, sample, "prev_state", &state) && !(state & TASK_STATES);

	/* The fields have the ids of the first PID namespace, which may not be the recording's. */
	if (find_field(event, sample, "prev_pid", &previous) && find_field(event, sample, "next_pid", &next) &&
	    ((int32_t)previous == sample->stamp.tid || sample->stamp.tid < 0))
		SM_TRY(sm_waits_enter(&switches->waits, (int32_t)next, sample->stamp.time));
	switches->left += sample->stamp.tid > 0;
	SM_TRY(sm_map_put(&switches->announced, (uint32_t)sample->stamp.tid, true));
	return sm_waits_leave(&switches->waits, &sample->stamp, is_ready ? SM_READY : SM_BLOCKED);
}

static struct sm_error *take_sample(void *context, const struct sm_perf_sample *sample, uint64_t time)
{
	struct switches *switches = context;
	const struct sm_perf_event *event = &switches->session->file->header.events.items[sample->event];
	bool is_leaving = is_sched_switch(event) || is_context_switches(event);

	SM_TRY(sm_tree_sink_take(switches->sink, sample, time));

	struct sm_cell leaf = switches->sink->latest;
	/* With sched_switch, the other sample of the same switch comes just after it. */
	if (is_context_switches(event) && sm_map_get(&switches->announced, (uint32_t)sample->stamp.tid, false))
		return NULL;
	if (sm_waits_is_waiting(&switches->waits, sample->stamp.tid)) {
		switches->ended_by_sample++;
		if (switches->has_other_samples)
			SM_TRY(sm_waits_enter(&switches->waits, sample->stamp.tid, time));
	}
	if (is_leaving)
		SM_TRY(sm_waits_stack_ahead(&switches->waits, &sample->stamp, &leaf, sizeof(leaf)));
	return is_sched_switch(event) ? take_sched_switch(switches, event, sample) : NULL;
}

static struct sm_error *take_record(void *context, const struct sm_queued *queued)
{
	struct switches *switches = context;
	const struct sm_perf_record *record = &queued->record;
	struct sm_perf_stamp stamp = queued->sample.stamp;
	struct sm_perf_task task;

	if (record->type == PERF_RECORD_FORK && sm_perf_decode_task(record, &task)) {
		stamp.pid = task.pid;
		stamp.tid = task.tid;
		return sm_waits_change(&switches->waits, &stamp, SM_THREAD_STARTS_UNSEEN);
	}
	if (!sm_perf_is_switch(record))
		return NULL;

	enum sm_waiting kind = sm_perf_switch_kind(record);
	bool was_announced = sm_map_get(&switches->announced, (uint32_t)stamp.tid, false);
	if (was_announced)
		SM_TRY(sm_map_put(&switches->announced, (uint32_t)stamp.tid, false));
	if (!kind)
		return sm_waits_enter(&switches->waits, stamp.tid, stamp.time);
	if (!was_announced)
		return sm_waits_leave(&switches->waits, &stamp, kind);
	if (kind == SM_READY) /* kernels before 4.17 never say so */
		sm_waits_reclassify(&switches->waits, stamp.tid, kind);
	return NULL;
}

static struct sm_error *warn(const struct switches *switches)
{
	struct sm_warnings *warnings = &switches->session->reading->profile->warnings;

	if ((double)switches->ended_by_sample <= WORTH_A_WARNING * (double)switches->left || !switches->left)
		return NULL;
	return sm_warn(warnings,
		       "%" PRIu64 " of %" PRIu64 " waits have no record of their end, so %s. "
		       "Record with 'stackmeter record', or with 'perf record --switch-events'.",
		       switches->ended_by_sample, switches->left,
		       switches->has_other_samples ? "each lasts until its thread's next sample, and is too long"
						   : "they are left out of " SM_OFF_CPU_NAME);
}

struct sm_error *sm_switches_build(struct sm_session *session, struct sm_tree_sink *sink)
{
	SM_SCOPED(switches) switches = { session, sink, sm_waits_into(take_wait, &switches), SM_NONE };

	sm_vec_each (event, &session->file->header.events) {
		switches.samples_switches |= is_sched_switch(event) || is_context_switches(event);
		switches.has_other_samples |= sm_perf_is_counter(event) && event->attr.type != PERF_TYPE_TRACEPOINT &&
					      !is_context_switches(event);
	}
	session->stream->names_earlier_stacks = true;
	SM_TRY(sm_session_in_order(session, (struct sm_sink){ take_sample, &switches }, take_record));
	SM_TRY(sm_waits_finish(&switches.waits, 0));
	if (switches.first_column != SM_NONE)
		session->reading->profile->events.items[switches.first_column].wait_grain =
			sm_waits_grain(&switches.waits);
	return warn(&switches);
}
