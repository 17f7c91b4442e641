#include "record/wait_samples.h"

#include "record/wait_stacks.h"
#include "stream/chain_sink.h"

enum { SETTLE_EVERY_NS = 250000000, LONGEST_HELD_NS = 1000000000 };

/* What is kept of a sample while its wait lasts. The call chain follows. */
struct stack {
	uint64_t ip, misc;
};

uint64_t sm_wait_samples_id(enum sm_waiting kind)
{
	return SM_LOOK_ID + kind;
}

struct perf_event_attr sm_wait_samples_attr(const struct sm_record_plan *plan, enum sm_waiting kind)
{
	bool has_stacks = plan->stacks.kind != SM_CALL_GRAPH_NONE;

	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CONTEXT_SWITCHES,
		.config1 = kind,
		.sample_period = 1,
		.sample_type = SM_RECORD_STAMP | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD |
			       (has_stacks ? PERF_SAMPLE_CALLCHAIN : 0),
		.read_format = plan->tracking.read_format,
		.sample_id_all = 1,
		.use_clockid = plan->tracking.use_clockid,
		.clockid = plan->tracking.clockid,
		.sample_stack_user = has_stacks ? SM_LARGEST_STACK_COPY : 0, /* as in sm_perf_was_unwound() */
		.sig_data = SM_OWN_EVENT_MARK,
	};
}

static struct sm_error *put_wait(void *context, const struct sm_wait *wait)
{
	const struct sm_wait_samples *samples = context;
	uint64_t fields = sm_wait_samples_attr(samples->evlist->plan, wait->kind).sample_type;
	struct stack stack = { .misc = PERF_RECORD_MISC_USER };
	size_t chain_size = wait->stack ? wait->stack->size - sizeof(stack) : 0;

	if (wait->stack)
		memcpy(&stack, wait->stack->data, sizeof(stack));

	size_t start = sm_perf_begin_record(samples->out, PERF_RECORD_SAMPLE, (uint16_t)stack.misc);
	sm_perf_put_sample_head(
		samples->out, fields,
		&(struct sm_perf_sample){ .stamp = wait->stamp, .ip = stack.ip, .period = wait->length },
		sm_wait_samples_id(wait->kind));
	if (fields & PERF_SAMPLE_CALLCHAIN)
		sm_put64(samples->out, chain_size / sizeof(uint64_t));
	if (wait->stack)
		sm_buf_add(samples->out, wait->stack->data + sizeof(stack), chain_size);
	sm_perf_end_record(samples->out, start);
	return sm_buf_check(samples->out);
}

void sm_wait_samples_init(struct sm_wait_samples *samples, const struct sm_evlist *evlist)
{
	*samples = (struct sm_wait_samples){ evlist, sm_waits_into(put_wait, samples) };
}

static struct sm_error *take_stack(struct sm_wait_samples *samples, const struct sm_perf_record *record, bool is_look)
{
	struct perf_event_attr attr =
		sm_chain_sink_attr(is_look ? sm_blocked_attr(samples->evlist->plan)
					   : samples->evlist->helpers[SM_HELPER_SWITCH_STACKS].attr);
	struct sm_perf_sample sample = { 0 };
	struct sm_buf *stack = &samples->stack;

	if (!sm_perf_decode_sample(&attr, record, &sample))
		return NULL;
	sm_buf_truncate(stack, 0);
	sm_buf_add(stack, &(struct stack){ sample.ip, sample.misc }, sizeof(struct stack));
	sm_buf_add(stack, sample.callchain.bytes, sample.callchain.count * sizeof(uint64_t));
	SM_TRY(sm_buf_check(stack));
	return is_look ? sm_waits_stack_within(&samples->waits, &sample.stamp, sample.stamp.time + sample.period,
					       stack->data, stack->size)
		       : sm_waits_stack_ahead(&samples->waits, &sample.stamp, stack->data, stack->size);
}

static struct sm_error *take_switch(struct sm_wait_samples *samples, const struct sm_perf_record *record)
{
	enum sm_waiting kind = sm_perf_switch_kind(record);
	struct sm_perf_stamp stamp;

	sm_perf_decode_trailer(&samples->evlist->plan->tracking, record, &stamp);
	if (samples->end && stamp.time > samples->end)
		return kind ? NULL : sm_waits_enter(&samples->waits, stamp.tid, samples->end);
	return kind ? sm_waits_leave(&samples->waits, &stamp, kind)
		    : sm_waits_enter(&samples->waits, stamp.tid, stamp.time);
}

static struct sm_error *take_task(struct sm_wait_samples *samples, const struct sm_perf_record *record)
{
	struct sm_perf_stamp stamp;
	struct sm_perf_comm comm;
	struct sm_perf_task task;

	sm_perf_decode_trailer(&samples->evlist->plan->tracking, record, &stamp);
	if (record->type == PERF_RECORD_COMM)
		return sm_perf_decode_comm(record, &comm) && comm.is_exec
			       ? sm_waits_change(&samples->waits, &stamp, SM_THREAD_EXECS)
			       : NULL;
	if (!sm_perf_decode_task(record, &task))
		return NULL;
	stamp.pid = task.pid;
	stamp.tid = task.tid;
	/* A thread that starts before a delay has passed may also run before. */
	return sm_waits_change(&samples->waits, &stamp,
			       record->type == PERF_RECORD_EXIT		   ? SM_THREAD_ENDS
			       : stamp.time >= samples->evlist->enabled_at ? SM_THREAD_STARTS
									   : SM_THREAD_STARTS_UNSEEN);
}

static struct sm_error *take_record(struct sm_wait_samples *samples, const struct sm_perf_record *record)
{
	const struct sm_evlist *evlist = samples->evlist;

	if (sm_perf_is_switch(record))
		return take_switch(samples, record);
	if (record->type == PERF_RECORD_SAMPLE) {
		uint64_t id = sm_load64(record->body.at);
		const struct sm_event_fd *event_fd = sm_evlist_find(evlist, id);

		if (id == SM_LOOK_ID ||
		    (event_fd && event_fd->event == sm_helper_event(evlist, SM_HELPER_SWITCH_STACKS)))
			return take_stack(samples, record, id == SM_LOOK_ID);
	} else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT ||
		   record->type == PERF_RECORD_COMM) {
		SM_TRY(take_task(samples, record));
	}
	sm_buf_add(samples->out, record->start, (size_t)(record->body.end - record->start));
	return NULL;
}

struct sm_error *sm_wait_samples_take(struct sm_wait_samples *samples, struct sm_cursor records, uint64_t until,
				      struct sm_buf *out)
{
	samples->out = out;
	for (struct sm_perf_record record; sm_perf_next_record(&records, &record);)
		SM_TRY(take_record(samples, &record));
	if (!samples->end && until > samples->settled_at + SETTLE_EVERY_NS) {
		samples->settled_at = until;
		SM_TRY(sm_waits_settle(&samples->waits, until,
				       samples->evlist->request->opts->is_light ? SETTLE_EVERY_NS : LONGEST_HELD_NS));
	}
	return sm_buf_check(out);
}

struct sm_error *sm_wait_samples_finish(struct sm_wait_samples *samples, struct sm_buf *out)
{
	samples->out = out;
	return sm_waits_finish(&samples->waits, samples->end);
}

void sm_wait_samples_clear(struct sm_wait_samples *samples)
{
	sm_waits_clear(&samples->waits);
	sm_buf_clear(&samples->stack);
}
