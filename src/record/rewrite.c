#include "record/rewrite.h"

#include "base/clock.h"
#include "perfdata/encode.h"
#include "perfdata/sideband.h"
#include "record/remapped.h"
#include "record/stack_copy.h"
#include "stream/chain_sink.h"

void sm_rewrite_copy(void *context, const struct sm_perf_record *record, struct sm_buf *out)
{
	const struct sm_rewriter *rewriter = context;
	const struct sm_event_fd *event_fd = record->type == PERF_RECORD_SAMPLE
						     ? sm_evlist_find(rewriter->evlist, sm_load64(record->body.at))
						     : NULL;
	const struct perf_event_attr *attr = event_fd ? &sm_evlist_spec(rewriter->evlist, event_fd->event)->attr : NULL;
	struct sm_perf_sample sample = { 0 };

	if (!attr || !sm_perf_decode_sample(attr, record, &sample) || !sample.stack_asked) {
		sm_buf_add(out, record->start, (size_t)(record->body.end - record->start));
		return;
	}

	bool is_stored = !sm_chain_sink_wants(attr), drops = !is_stored && rewriter->drops_copies;
	size_t used = is_stored ? sm_stack_copy_used(&sample) : drops ? 0 : sm_stack_copy_of_thread(&sample);
	size_t kept = SM_MAX((used + 7) & ~(size_t)7, 8);
	size_t start = sm_perf_begin_record(out, record->type,
					    record->misc | (drops ? SM_UNWIND_SKIPPED << SM_MISC_UNWIND_END_SHIFT : 0));

	sm_buf_add(out, record->body.at, (size_t)(sample.stack.at - record->body.at) - sizeof(uint64_t));
	sm_put64(out, kept);
	sm_buf_add(out, sample.stack.at, used);
	sm_buf_repeat(out, 0, kept - used);
	sm_put64(out, used);
	sm_buf_add(out, sample.user_state.end, (size_t)(record->body.end - sample.user_state.end));
	sm_perf_end_record(out, start);
}

static struct sm_error *rewrite_sample(struct sm_rewriter *rewriter, const struct sm_perf_record *record, bool *is_kept)
{
	struct sm_event_fd *event_fd = sm_evlist_find(rewriter->evlist, sm_load64(record->body.at));
	const struct sm_event_spec *spec = event_fd ? sm_evlist_spec(rewriter->evlist, event_fd->event) : NULL;
	struct sm_perf_sample sample = { 0 };

	rewriter->samples++;
	if (!event_fd || !sm_perf_decode_sample(&spec->attr, record, &sample))
		return NULL;
	sm_perf_patch(record->body.at, event_fd->stored_id);
	rewriter->latest_time = SM_MAX(rewriter->latest_time, sample.stamp.time);
	rewriter->binaries->kernel_samples += (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	SM_TRY(sm_map_put(&rewriter->binaries->sampled_pids, (uint32_t)sample.stamp.pid, 1));
	if (sample.stamp.stream_id == event_fd->id) {
		event_fd->samples++;
		event_fd->last_sample_time = sample.stamp.time;
	}
	SM_TRY(sm_weigh_recorded(&rewriter->weigher, event_fd, record, &sample, is_kept));
	rewriter->samples -= !*is_kept;
	return NULL;
}

static uint64_t time_of(const struct sm_rewriter *rewriter, const struct sm_perf_record *record)
{
	struct sm_perf_stamp stamp;

	sm_perf_decode_trailer(&rewriter->evlist->plan->tracking, record, &stamp);
	return stamp.time;
}

static struct sm_error *note_name(struct sm_rewriter *rewriter, const struct sm_perf_record *record)
{
	struct sm_perf_comm comm;

	return sm_perf_decode_comm(record, &comm) && comm.is_exec
		       ? sm_commands_note(rewriter->commands, comm.pid, time_of(rewriter, record), false)
		       : NULL;
}

static struct sm_error *note_task(struct sm_rewriter *rewriter, const struct sm_perf_record *record)
{
	const struct sm_event_fd *event_fd =
		sm_evlist_find(rewriter->evlist, sm_load64(record->body.end - sizeof(uint64_t)));
	struct sm_ledger *ledger = &rewriter->evlist->ledger;
	struct sm_perf_task task;
	uint32_t account;

	if (!sm_perf_decode_task(record, &task))
		return NULL;
	if (record->type == PERF_RECORD_EXIT && rewriter->blocked)
		SM_TRY(sm_blocked_note_exit(rewriter->blocked, task.tid));
	/* The target's threads report a new one even if it does not inherit their events. */
	if (record->type == PERF_RECORD_FORK && !rewriter->evlist->plan->tracking.inherit &&
	    rewriter->evlist->request->target->kind != SM_TARGET_CPUS)
		return NULL;
	if (record->type == PERF_RECORD_FORK && task.pid == task.tid)
		SM_TRY(sm_commands_note(rewriter->commands, task.pid, time_of(rewriter, record), true));
	if (!event_fd || !ledger->accounts.count)
		return NULL;
	SM_TRY(sm_ledger_account(ledger, (struct sm_thread_id){ task.pid, task.tid }, event_fd->tid, task.time,
				 &account));
	if (record->type == PERF_RECORD_EXIT)
		ledger->accounts.items[account].ended_in_round = ledger->round;
	return NULL;
}

/* The time of day at which the kernel wrote a record, or 0 if it is on a clock that we cannot read. */
static uint64_t wall_time_of(const struct sm_rewriter *rewriter, const struct sm_perf_record *record)
{
	const struct sm_record_plan *plan = rewriter->evlist->plan;
	uint64_t now = sm_plan_now(plan), time = time_of(rewriter, record);

	return plan->tracking.use_clockid && time ? sm_wall_time_ns() - (now - SM_MIN(time, now)) : 0;
}

static struct sm_error *note_mapping(struct sm_rewriter *rewriter, const struct sm_perf_record *record)
{
	struct sm_perf_mmap mmap;

	if (!sm_perf_decode_mmap(record, &mmap) || (record->misc & PERF_RECORD_MISC_MMAP_DATA))
		return NULL;

	struct sm_code_mapping mapping = {
		.pid = mmap.pid, .path = mmap.path, .start = mmap.start, .id = mmap.build_id
	};
	if (mmap.generation_at)
		mapping.file = (struct sm_file_identity){ mmap.inode, mmap.generation, wall_time_of(rewriter, record) };
	SM_TRY(sm_binaries_note(rewriter->binaries, rewriter->writer, &mapping));
	if (mmap.generation_at && sm_is_fingerprint(mapping.file.generation))
		sm_perf_patch(mmap.generation_at, mapping.file.generation);
	return NULL;
}

/* The file does not list the helper for early faults, and perf stops at a record with an id that it does not know. */
static void rename_id(const struct sm_rewriter *rewriter, const uint8_t *at)
{
	const struct sm_evlist *evlist = rewriter->evlist;
	const struct sm_event_fd *event_fd = sm_evlist_find(evlist, sm_load64(at));
	bool is_unlisted = event_fd && event_fd->event == sm_helper_event(evlist, SM_HELPER_EARLY_FAULTS);

	sm_perf_patch(at, is_unlisted ? sm_evlist_id(evlist, evlist->plan->fault_event)
				      : sm_evlist_stored_id(evlist, sm_load64(at)));
}

static struct sm_error *rewrite_other(struct sm_rewriter *rewriter, const struct sm_perf_record *record)
{
	const uint8_t *body = record->body.at;
	struct sm_perf_stamp stamp;

	if (rewriter->blocked && sm_perf_is_switch(record)) {
		sm_perf_decode_trailer(&rewriter->evlist->plan->tracking, record, &stamp);
		return sm_blocked_note_switch(rewriter->blocked, &stamp, sm_perf_switch_kind(record));
	}
	rename_id(rewriter, record->body.end - sizeof(uint64_t));
	switch (record->type) {
	case PERF_RECORD_MMAP2:
		return note_mapping(rewriter, record);
	case PERF_RECORD_COMM:
		return note_name(rewriter, record);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return note_task(rewriter, record);
	case PERF_RECORD_LOST:
		rename_id(rewriter, body);
		rewriter->lost += sm_load64(body + 8);
		return NULL;
	case PERF_RECORD_LOST_SAMPLES:
		rewriter->discarded += sm_load64(body);
		return NULL;
	case PERF_RECORD_AUX:
		rewriter->traces_cut += !!(sm_load64(body + 16) & PERF_AUX_FLAG_TRUNCATED);
		rewriter->traces_with_gaps += !!(sm_load64(body + 16) & PERF_AUX_FLAG_PARTIAL);
		return NULL;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		rename_id(rewriter, body + 8);
		rewriter->throttles += record->type == PERF_RECORD_THROTTLE;
		return NULL;
	default:
		return NULL;
	}
}

struct sm_error *sm_rewrite_records(struct sm_rewriter *rewriter, struct sm_buf *records)
{
	SM_TRY(sm_remapped_restore(&rewriter->looks_for_copies, records));

	struct sm_cursor cur = sm_cursor_of(records->data, records->size, false);
	size_t kept = 0;

	for (struct sm_perf_record record; sm_perf_next_record(&cur, &record);) {
		size_t size = (size_t)(cur.at - record.start);
		char *to = records->data + kept;
		bool is_kept = true;

		SM_TRY(record.type == PERF_RECORD_SAMPLE ? rewrite_sample(rewriter, &record, &is_kept)
							 : rewrite_other(rewriter, &record));
		if (!is_kept)
			continue;
		if (to != (const char *)record.start)
			memmove(to, record.start, size);
		kept += size;
	}
	sm_buf_truncate(records, kept);
	return NULL;
}

void sm_rewriter_clear(struct sm_rewriter *rewriter)
{
	sm_weigher_clear(&rewriter->weigher);
	sm_map_clear(&rewriter->looks_for_copies);
}
