#include "spe/context.h"

#include "perfdata/sideband.h"

static void read_clock(struct sm_spe_context *context, struct sm_cursor body)
{
	uint64_t shift = sm_cursor_u64(&body), multiplier = sm_cursor_u64(&body), zero = sm_cursor_u64(&body);

	if (body.failed || shift > 63)
		return;

	/* From Linux 5.9 the record also describes a counter of under 64 bits, as Arm's is. */
	uint64_t cycles = sm_cursor_u64(&body), mask = sm_cursor_u64(&body);
	bool has_zero = sm_cursor_u8(&body) || body.failed, is_short = sm_cursor_u8(&body);
	context->clock = (__typeof__(context->clock)){ shift, has_zero ? multiplier : 0, zero, is_short ? cycles : 0,
						       is_short ? mask : UINT64_MAX };
}

static struct sm_error *note_thread(struct sm_spe_context *context, int32_t pid, int32_t tid)
{
	return sm_map_put(&context->pid_of_tid, (uint32_t)tid, (uint32_t)pid);
}

static struct sm_error *note_running(struct sm_spe_context *context, struct sm_perf_stamp stamp)
{
	SM_TRY(note_thread(context, stamp.pid, stamp.tid));
	return stamp.cpu < 0
		       ? NULL
		       : sm_vec_push(&context->switches, (struct sm_spe_switch){ stamp.cpu, stamp.tid, stamp.time });
}

static struct sm_error *take_record(struct sm_spe_context *context, const struct sm_perf_record *record,
				    struct sm_perf_stamp stamp)
{
	struct sm_cursor body = record->body;
	struct sm_perf_comm comm;
	struct sm_perf_task task;

	if (record->type == SM_RECORD_TIME_CONV)
		read_clock(context, body);
	if (record->type == PERF_RECORD_AUX && sm_cursor_take(&body, 2 * sizeof(uint64_t)))
		context->cuts += sm_cursor_u64(&body) & PERF_AUX_FLAG_TRUNCATED;
	if (record->type == PERF_RECORD_COMM && sm_perf_decode_comm(record, &comm))
		return note_thread(context, comm.pid, comm.tid);
	if (record->type == PERF_RECORD_FORK && sm_perf_decode_task(record, &task))
		return note_thread(context, task.pid, task.tid);
	if (sm_perf_is_switch(record) && !sm_perf_switch_kind(record))
		return note_running(context, stamp);
	if (record->type != PERF_RECORD_ITRACE_START && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
		return NULL;
	stamp.pid = (int32_t)sm_cursor_u32(&body); /* of the thread that runs next */
	stamp.tid = (int32_t)sm_cursor_u32(&body);
	return body.failed ? NULL : note_running(context, stamp);
}

static int by_cpu_and_time(const void *a, const void *b)
{
	const struct sm_spe_switch *x = a, *y = b;

	return SM_COMPARE(x->cpu, y->cpu) ?: SM_COMPARE(x->time, y->time) ?: SM_COMPARE(x->tid, y->tid);
}

struct sm_error *sm_spe_context_read(const struct sm_perf_file *file, struct sm_spe_context *context)
{
	struct sm_perf_record record;
	struct sm_perf_stamp stamp;
	uint64_t latest = 0;

	sm_vec_each (segment, &file->segments) {
		for (struct sm_cursor cur = segment->records; sm_perf_next_record(&cur, &record);) {
			struct sm_perf_auxtrace_place place;

			sm_perf_stamp(&file->header, &record, &stamp);
			latest = SM_MAX(latest, stamp.time);
			SM_TRY(take_record(context, &record, stamp));
			if (record.type == SM_RECORD_AUXTRACE && sm_perf_decode_auxtrace(&record, &place))
				SM_TRY(sm_vec_push(&context->pieces,
						   (struct sm_spe_piece){ record.payload, segment, place.cpu, place.tid,
									  latest }));
		}
	}
	sm_vec_sort(&context->switches, by_cpu_and_time);
	return NULL;
}

static int32_t running_on(const struct sm_spe_context *context, int32_t cpu, uint64_t time)
{
	const struct sm_spe_switch *switches = context->switches.items, wanted = { cpu, INT32_MAX, time };
	size_t low = 0;

	for (size_t high = context->switches.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (by_cpu_and_time(&switches[middle], &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && switches[low - 1].cpu == cpu ? switches[low - 1].tid : -1;
}

struct sm_perf_stamp sm_spe_stamp(const struct sm_spe_context *context, const struct sm_spe_piece *piece,
				  const struct sm_spe_record *record)
{
	__auto_type clock = &context->clock;
	bool is_timed = record->timestamp && clock->multiplier;
	uint64_t ticks = clock->cycles + ((record->timestamp - clock->cycles) & clock->mask);
	struct sm_perf_stamp stamp = {
		.tid = (int32_t)record->context,
		.cpu = piece->cpu,
		.time = is_timed ? clock->zero + (uint64_t)((__uint128_t)ticks * clock->multiplier >> clock->shift)
				 : piece->time,
	};

	/* A context is a thread's id in the first PID namespace, which may not be the recording's. */
	if (!record->context || sm_map_get(&context->pid_of_tid, record->context, UINT64_MAX) == UINT64_MAX) {
		int32_t other = piece->cpu < 0 ? piece->tid
				: is_timed     ? running_on(context, piece->cpu, stamp.time)
					       : -1;

		stamp.tid = other >= 0 ? other : record->has_context ? stamp.tid : -1;
	}
	stamp.pid = (int32_t)sm_map_get(&context->pid_of_tid, (uint32_t)stamp.tid, (uint32_t)stamp.tid);
	return stamp;
}

void sm_spe_context_clear(struct sm_spe_context *context)
{
	sm_vec_clear(&context->pieces);
	sm_vec_clear(&context->switches);
	sm_map_clear(&context->pid_of_tid);
}
