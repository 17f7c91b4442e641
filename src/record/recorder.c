#include "record/recorder.h"

#include <errno.h>
#include <inttypes.h>

#include "perfdata/encode.h"
#include "perfdata/notes.h"
#include "perfdata/sideband.h"
#include "record/aux.h"
#include "record/declare.h"
#include "record/existing.h"
#include "record/exits.h"
#include "record/features.h"
#include "record/kcore.h"
#include "record/planner.h"
#include "record/rewrite.h"
#include "record/steering.h"
#include "record/totals.h"
#include "record/unwinding.h"
#include "record/wait_samples.h"
#include "record/wait_stacks.h"

enum {
	LONGEST_WAIT_MS = 100,
	RECORD_TAKES_NS = 2000000, /* at most, from its time until it is in a ring */
	NEGLIGIBLE_ONE_IN = 1000,
	BACKLOG_IN_RINGS = 8, /* the memory that samples may take while they wait to be unwound */
};

struct sm_recorder {
	const struct sm_record_request *request;
	const char *path;
	struct sm_record_plan plan;
	struct sm_evlist evlist;
	struct sm_steering steering;
	struct sm_exits exits;
	struct sm_aux aux;
	struct sm_kcore_folder folder;
	struct sm_binaries binaries;
	struct sm_rewriter rewriter;
	struct sm_perf_header header; /* of the records between the rewriter and unwinding */
	struct sm_perf_header stored;
	struct sm_unwinding *unwinding; /* NULL if the plan has none */
	struct sm_wait_stacks wait_stacks;
	struct sm_wait_samples wait_samples;
	struct sm_commands commands;
	struct sm_perf_writer *writer;
	bool has_open_round;
	struct sm_buf records, paired;
	SM_VEC(struct pollfd) polled; /* the caller's descriptor, the rings, and with waiting the timer */
};

static uint64_t tracking_id(const struct sm_evlist *evlist)
{
	return sm_evlist_id(evlist, sm_helper_event(evlist, SM_HELPER_TRACKING));
}

static struct sm_error *add_mark(struct sm_recorder *recorder, enum sm_perf_record_type type)
{
	struct perf_event_header mark = { .type = type, .size = sizeof(mark) };

	return sm_perf_writer_add(recorder->writer, &mark, sizeof(mark));
}

static struct sm_error *write_out(struct sm_recorder *recorder, const struct sm_buf *records)
{
	const struct sm_record_listener *listener = &recorder->request->listener;

	if (listener->take)
		SM_TRY(listener->take(listener->context, records->data, records->size));
	recorder->has_open_round |= records->size > 0;
	return sm_perf_writer_add(recorder->writer, records->data, records->size);
}

static struct sm_error *write_records(struct sm_recorder *recorder)
{
	return write_out(recorder, &recorder->records);
}

static struct sm_error *write_commands(struct sm_recorder *recorder, bool is_last)
{
	sm_buf_truncate(&recorder->records, 0);
	SM_TRY(sm_commands_put(&recorder->commands, recorder->evlist.kernel, &recorder->plan,
			       tracking_id(&recorder->evlist), is_last, &recorder->records));
	return write_records(recorder);
}

/* Sends `records` on their way to the file. */
static struct sm_error *pass_on(struct sm_recorder *recorder)
{
	return recorder->unwinding ? sm_unwinding_add(recorder->unwinding, &recorder->records)
				   : write_records(recorder);
}

static struct sm_error *write_unwound(struct sm_recorder *recorder, uint64_t complete_until, bool waits)
{
	const sm_rings *rings = &recorder->evlist.rings;
	uint64_t finished_until;

	if (!recorder->unwinding)
		return NULL;
	sm_unwinding_advance(recorder->unwinding, complete_until);
	SM_TRY(sm_unwinding_collect(recorder->unwinding, waits, &recorder->records, &finished_until));
	recorder->rewriter.drops_copies =
		sm_unwinding_backlog(recorder->unwinding) > BACKLOG_IN_RINGS * rings->count * rings->items[0].size;
	if (!recorder->plan.waits)
		return write_records(recorder);
	sm_buf_truncate(&recorder->paired, 0);
	SM_TRY(sm_wait_samples_take(&recorder->wait_samples,
				    sm_cursor_of(recorder->records.data, recorder->records.size, false), finished_until,
				    &recorder->paired));
	if (recorder->wait_samples.end)
		SM_TRY(sm_wait_samples_finish(&recorder->wait_samples, &recorder->paired));
	return write_out(recorder, &recorder->paired);
}

static struct sm_error *start_unwinding(struct sm_recorder *recorder)
{
	struct utsname system = { 0 };

	recorder->header.name = recorder->path;
	recorder->evlist.kernel->uname(&system);
	return sm_unwinding_new(&recorder->header, system.machine, &recorder->binaries, &recorder->unwinding);
}

static struct sm_error *watch_rings(struct sm_recorder *recorder)
{
	SM_TRY(sm_vec_push(&recorder->polled, (struct pollfd){ .events = POLLIN }));
	sm_vec_each (ring, &recorder->evlist.rings)
		SM_TRY(sm_vec_push(&recorder->polled, (struct pollfd){ .fd = ring->fd, .events = POLLIN }));
	sm_vec_each (ring, &recorder->evlist.birth_rings)
		SM_TRY(sm_vec_push(&recorder->polled, (struct pollfd){ .fd = ring->fd, .events = POLLIN }));
	sm_vec_each (counter, &recorder->exits.counters)
		SM_TRY(sm_vec_push(&recorder->polled, (struct pollfd){ .fd = counter->ring.fd, .events = POLLIN }));
	if (!recorder->plan.waits)
		return NULL;
	sm_vec_each (ring, &recorder->evlist.switch_rings)
		SM_TRY(sm_vec_push(&recorder->polled, (struct pollfd){ .fd = ring->fd, .events = POLLIN }));
	return sm_vec_push(&recorder->polled, (struct pollfd){ .fd = recorder->wait_stacks.timer, .events = POLLIN });
}

struct sm_error *sm_recorder_new(const struct sm_record_request *request, const char *path, struct sm_recorder **out)
{
	SM_AUTO(sm_recorder) *recorder = calloc(1, sizeof(*recorder));

	SM_TRY_ALLOC(recorder);
	recorder->request = request;
	recorder->path = path;
	SM_TRY(sm_record_plan_make(request, &recorder->plan));
	if (request->opts->kcore) {
		SM_TRY(sm_kcore_folder_make(path, &recorder->folder));
		path = recorder->folder.data_path;
	}
	SM_TRY(sm_perf_writer_open(&(struct sm_perf_writer_opts){ path, request->opts->zstd_level },
				   &recorder->writer));
	if (request->opts->bundle && sm_perf_writer_is_stream(recorder->writer))
		return sm_error_new(SM_ERROR_USAGE, "--bundle needs a file to put the binaries beside, not a stream");
	/* Before the events, which may take the last descriptors. */
	SM_TRY(sm_record_features(request, &recorder->plan, recorder->writer));
	SM_TRY(sm_evlist_open(request, &recorder->plan, &recorder->evlist));
	SM_TRY(sm_exits_open(request, &recorder->plan, &recorder->exits));
	recorder->rewriter = sm_rewriter_of(&recorder->evlist, &recorder->binaries, recorder->writer);
	recorder->rewriter.commands = &recorder->commands;
	if (recorder->plan.waits) {
		SM_TRY(sm_wait_stacks_open(&recorder->wait_stacks, &recorder->evlist));
		sm_wait_samples_init(&recorder->wait_samples, &recorder->evlist);
		recorder->rewriter.blocked = &recorder->wait_stacks.blocked;
	}
	SM_TRY(watch_rings(recorder));
	SM_TRY(sm_declare_events(&recorder->evlist, &recorder->header, &recorder->stored, recorder->writer));
	SM_TRY(sm_aux_open(&recorder->evlist, recorder->writer, &recorder->aux));
	if (recorder->plan.unwinds)
		SM_TRY(start_unwinding(recorder));

	/* Tracking starts first, so that no mapping falls between what /proc shows and what the kernel reports. */
	if (request->target->kind != SM_TARGET_COMMAND)
		sm_evlist_switch_helper(&recorder->evlist, SM_HELPER_TRACKING, true);
	SM_TRY(sm_existing_describe(&(struct sm_existing){ request, &recorder->plan, recorder->writer,
							   &recorder->binaries, tracking_id(&recorder->evlist),
							   &recorder->records, &recorder->commands }));
	SM_TRY(pass_on(recorder));
	SM_TRY(write_unwound(recorder, 0, true));
	SM_TRY(write_commands(recorder, true));
	recorder->has_open_round = false;
	SM_TRY(add_mark(recorder, SM_RECORD_FINISHED_INIT));
	SM_TRY(sm_perf_writer_flush(recorder->writer));
	*out = SM_TAKE(recorder);
	return NULL;
}

struct sm_error *sm_recorder_enable(struct sm_recorder *recorder)
{
	sm_exits_skip_past(&recorder->exits, &recorder->evlist.ledger);
	sm_exits_switch(&recorder->exits, true);
	sm_evlist_switch(&recorder->evlist, true);
	if (!recorder->plan.waits)
		return NULL;
	sm_buf_truncate(&recorder->records, 0);
	SM_TRY(sm_existing_waits(&recorder->evlist, &recorder->records));
	SM_TRY(sm_rewrite_records(&recorder->rewriter, &recorder->records));
	return pass_on(recorder);
}

struct sm_error *sm_recorder_publish(struct sm_recorder *recorder)
{
	SM_TRY(sm_perf_writer_publish(recorder->writer));
	return sm_kcore_folder_publish(&recorder->folder);
}

struct sm_error *sm_recorder_snapshot(struct sm_recorder *recorder)
{
	return sm_aux_snapshot(&recorder->aux);
}

static struct sm_error *follow_threads(struct sm_recorder *recorder, struct sm_ring *ring)
{
	SM_TRY(sm_ring_take(ring, NULL, &recorder->records));

	struct sm_cursor cur = sm_cursor_of(recorder->records.data, recorder->records.size, false);
	for (struct sm_perf_record record; sm_perf_next_record(&cur, &record);) {
		struct sm_perf_task task;

		if (!sm_perf_decode_task(&record, &task))
			continue;
		if (record.type == PERF_RECORD_FORK)
			SM_TRY(sm_evlist_attach(&recorder->evlist, (struct sm_thread_id){ task.pid, task.tid },
						task.parent_tid));
		else if (record.type == PERF_RECORD_EXIT)
			SM_TRY(sm_evlist_detach(&recorder->evlist, task.tid));
	}
	return NULL;
}

static struct sm_error *empty_rings(struct sm_recorder *recorder)
{
	struct sm_ring_copier copier = { sm_rewrite_copy, &recorder->rewriter };

	sm_vec_each (ring, &recorder->evlist.rings) {
		SM_TRY(sm_ring_take(ring, recorder->plan.copies_stacks ? &copier : NULL, &recorder->records));
		SM_TRY(sm_rewrite_records(&recorder->rewriter, &recorder->records));
		SM_TRY(pass_on(recorder));
	}
	return NULL;
}

/* The rings must have just been emptied, so that it is known who is blocked. */
static struct sm_error *get_wait_stacks(struct sm_recorder *recorder, bool is_last)
{
	if (!recorder->plan.waits)
		return NULL;
	sm_vec_each (ring, &recorder->evlist.switch_rings) {
		SM_TRY(sm_wait_stacks_take(&recorder->wait_stacks, &recorder->rewriter, ring, &recorder->records));
		SM_TRY(pass_on(recorder));
	}
	SM_TRY(sm_wait_stacks_look(&recorder->wait_stacks, &recorder->rewriter, is_last, &recorder->records));
	return pass_on(recorder);
}

static struct sm_error *drain(struct sm_recorder *recorder, bool is_last)
{
	uint64_t read_at = sm_monotonic_ns(), began = sm_plan_now(&recorder->plan);

	recorder->evlist.ledger.round++;
	sm_vec_each (ring, &recorder->evlist.birth_rings)
		SM_TRY(follow_threads(recorder, ring));
	SM_TRY(empty_rings(recorder));

	/* A mapping that one of those samples needs may have come into a ring just after that was read. */
	uint64_t complete_until = is_last		 ? UINT64_MAX
				  : recorder->plan.waits ? began - RECORD_TAKES_NS
							 : recorder->rewriter.latest_time;
	if (recorder->unwinding)
		SM_TRY(empty_rings(recorder));
	SM_TRY(write_commands(recorder, is_last));
	SM_TRY(get_wait_stacks(recorder, false));
	SM_TRY(write_unwound(recorder, complete_until, is_last));
	sm_jits_watch(&recorder->binaries.jits, &recorder->binaries.sampled_pids);
	SM_TRY(sm_steer(&recorder->steering, &recorder->evlist, read_at));
	SM_TRY(sm_exits_drain(&recorder->exits, &recorder->evlist.ledger));
	SM_TRY(sm_aux_drain(&recorder->aux));
	if (recorder->has_open_round)
		SM_TRY(add_mark(recorder, SM_RECORD_FINISHED_ROUND));
	recorder->has_open_round = false;
	return sm_perf_writer_flush(recorder->writer);
}

struct sm_error *sm_recorder_work(struct sm_recorder *recorder, int wake_fd)
{
	/* The kernel wakes us when a ring is half full, which leaves little time if it holds few samples. */
	unsigned longest = recorder->plan.ring_lasts_ms ? SM_MIN(recorder->plan.ring_lasts_ms / 4 + 1, LONGEST_WAIT_MS)
							: LONGEST_WAIT_MS;
	int patience = sm_steering_patience(&recorder->steering, &recorder->evlist,
					    sm_binaries_patience(&recorder->binaries, (int)longest));
	uint64_t deadline = sm_monotonic_ns() + (uint64_t)patience * 1000000;

	recorder->polled.items[0].fd = wake_fd;
	for (;;) {
		int result = recorder->evlist.kernel->poll(recorder->polled.items, recorder->polled.count, patience);
		uint64_t now = sm_monotonic_ns();

		if (result < 0 && result != -EINTR)
			return sm_error_system(-result, "cannot wait for samples");
		if (!recorder->plan.waits || result != 1 || !sm_vec_last(&recorder->polled).revents || now >= deadline)
			return drain(recorder, false);

		/* It is only time for a look, which comes too often to do all the rest. */
		SM_TRY(empty_rings(recorder));
		SM_TRY(get_wait_stacks(recorder, false));
		patience = (int)((deadline - now) / 1000000) + 1;
	}
}

static bool discards_matter(const struct sm_recorder *recorder)
{
	return recorder->rewriter.discarded * NEGLIGIBLE_ONE_IN > recorder->rewriter.samples;
}

/*
 * The events' own counts of losses may exceed what the rings reported. Either no record followed a ring's last
 * overflow, or the kernel discarded samples for which there was room, as some versions do with a few in most runs.
 */
static void put_last_loss(struct sm_recorder *recorder)
{
	const struct sm_evlist *evlist = &recorder->evlist;
	uint64_t lost = 0, id = tracking_id(evlist);
	bool overflowed = false;

	for (size_t ring = 0; ring < evlist->rings.count; ring++) {
		overflowed |= evlist->rings.items[ring].may_have_overflowed;
		for (size_t event = 0; event <= sm_helper_event(evlist, SM_HELPER_TRACKING); event++)
			lost += sm_evlist_counted(evlist, event, ring)->lost;
	}
	if (lost <= recorder->rewriter.lost)
		return;
	lost -= recorder->rewriter.lost;
	*(overflowed ? &recorder->rewriter.lost : &recorder->rewriter.discarded) += lost;
	if (!overflowed && !discards_matter(recorder))
		return;

	size_t start =
		sm_perf_begin_record(&recorder->records, overflowed ? PERF_RECORD_LOST : PERF_RECORD_LOST_SAMPLES, 0);
	if (overflowed)
		sm_put64(&recorder->records, id);
	sm_put64(&recorder->records, lost);
	sm_record_end(evlist->plan, &recorder->records, start, id, (struct sm_thread_id){ -1, -1 });
}

/* The record of a command's end has a truer time than we, who may have been busy. */
static uint64_t end_of_run(const struct sm_recorder *recorder, const struct sm_run_facts *run)
{
	const struct sm_ledger *ledger = &recorder->evlist.ledger;
	uint64_t end = 0;

	sm_vec_each (account, &ledger->accounts)
		if (run->ended_by_itself && recorder->request->target->kind == SM_TARGET_COMMAND &&
		    account->pid == ledger->accounts.items[0].pid && account->ended_in_round)
			end = SM_MAX(end, account->last_time);
	return end && recorder->plan.tracking.use_clockid ? end : run->end - recorder->plan.clock_offset;
}

static bool knows_cpu_time(const struct sm_recorder *recorder)
{
	return recorder->request->target->kind != SM_TARGET_CPUS && !recorder->request->target->cpus_matter;
}

static void put_run(struct sm_recorder *recorder, const struct sm_run_facts *run, uint64_t end)
{
	const struct sm_evlist *evlist = &recorder->evlist;
	struct sm_run_note note = { run->start ? run->start - recorder->plan.clock_offset : 0,
				    end,
				    .user_ns = run->user_ns,
				    .kernel_ns = run->kernel_ns,
				    .wait_grain = sm_recorder_wait_grain(recorder),
				    .target = run->target };

	if (knows_cpu_time(recorder))
		note.cpu_ns = sm_evlist_total(evlist, sm_helper_event(evlist, SM_HELPER_TIME)).running;
	sm_record_end(&recorder->plan, &recorder->records, sm_perf_begin_run_note(&recorder->records, &note),
		      tracking_id(evlist), (struct sm_thread_id){ -1, -1 });
}

static struct sm_error *write_totals(struct sm_recorder *recorder, const struct sm_run_facts *run, uint64_t end)
{
	SM_TRY(sm_evlist_settle(&recorder->evlist));
	sm_exits_settle(&recorder->exits, &recorder->evlist.ledger);
	sm_buf_truncate(&recorder->records, 0);
	SM_TRY(sm_totals_put(&recorder->evlist, &recorder->records));
	put_last_loss(recorder);
	put_run(recorder, run, end);
	SM_TRY(sm_buf_check(&recorder->records));
	return sm_perf_writer_add(recorder->writer, recorder->records.data, recorder->records.size);
}

static struct sm_error *note_attaching(const struct sm_evlist *evlist)
{
	double all = (double)sm_evlist_total(evlist, sm_helper_event(evlist, SM_HELPER_TIME)).running;
	double seen = (double)sm_evlist_total(evlist, sm_helper_event(evlist, SM_HELPER_ATTACHED_TIME)).running;

	return sm_warn(
		evlist->request->notes,
		"before Linux 6.12 a leader's group cannot be inherited, so new threads and children were attached "
		"to as they appeared (%zu of %zu in time); that missed %.2f%% of the CPU time",
		evlist->late_threads - evlist->missed_threads, evlist->late_threads,
		all > seen ? 100 * (all - seen) / all : 0);
}

static struct sm_error *note_gaps(const struct sm_recorder *recorder)
{
	struct sm_warnings *notes = recorder->request->notes;

	if (recorder->evlist.late_threads)
		SM_TRY(note_attaching(&recorder->evlist));
	if (recorder->rewriter.lost)
		SM_TRY(sm_warn(notes,
			       "%" PRIu64
			       " records were lost to full buffers%s; lower -F, or raise --mmap-pages above %zu",
			       recorder->rewriter.lost, recorder->plan.waits ? ", so waiting may be off too" : "",
			       recorder->evlist.rings.items[0].size / (size_t)getpagesize()));
	if (recorder->plan.tracing == SM_TRACE_ALL && recorder->rewriter.traces_cut)
		SM_TRY(sm_warn(notes,
			       "trace was lost to full buffers %" PRIu64 " times; raise --mmap-pages ,SIZE above %zuK",
			       recorder->rewriter.traces_cut, recorder->aux.size >> 10));
	if (recorder->rewriter.traces_with_gaps)
		SM_TRY(sm_warn(notes,
			       "the kernel reported gaps in the trace %" PRIu64
			       " times; some CPUs cannot trace while a virtual machine runs",
			       recorder->rewriter.traces_with_gaps));
	if (recorder->plan.tracing == SM_TRACE_SNAPSHOTS && !recorder->aux.snapshots)
		SM_TRY(sm_warn(notes, "no snapshot was taken, so there is no trace; send SIGUSR2 while recording, or "
				      "use --snapshot=e for one at the end"));
	if (discards_matter(recorder))
		SM_TRY(sm_warn(notes, "the kernel discarded %" PRIu64 " samples although the buffers had room",
			       recorder->rewriter.discarded));
	if (recorder->rewriter.throttles)
		SM_TRY(sm_warn(notes, "the kernel throttled sampling %" PRIu64 " times; lower -F, or raise -c",
			       recorder->rewriter.throttles));
	if (recorder->unwinding)
		SM_TRY(sm_unwinding_warn(recorder->unwinding, notes));
	if (recorder->plan.waits)
		SM_TRY(sm_wait_stacks_warn(&recorder->wait_stacks, notes));
	SM_TRY(sm_steering_warn(&recorder->steering, &recorder->evlist));
	return recorder->request->opts->is_reported ? NULL : sm_totals_warn(&recorder->evlist, notes);
}

struct sm_error *sm_recorder_finish(struct sm_recorder *recorder, const struct sm_run_facts *run,
				    struct sm_record_summary *summary)
{
	/* Threads that are still blocked can be read only while their switches are recorded. */
	SM_AUTO(sm_error) *error =
		recorder->plan.waits ? empty_rings(recorder) ?: get_wait_stacks(recorder, true) : NULL;

	sm_evlist_switch(&recorder->evlist, false);
	sm_exits_switch(&recorder->exits, false);
	sm_evlist_switch_helper(&recorder->evlist, SM_HELPER_TRACKING, false);

	error = error ?: empty_rings(recorder);

	uint64_t end = end_of_run(recorder, run);
	recorder->wait_samples.end = end;
	error = error ?: drain(recorder, true);
	if (!error && recorder->request->opts->snapshot_at_end)
		error = sm_aux_snapshot(&recorder->aux);
	if (!error)
		error = write_totals(recorder, run, end);

	struct sm_error *unwritten = sm_perf_writer_finish(recorder->writer);
	if (unwritten && !sm_perf_writer_is_stream(recorder->writer))
		return sm_error_prefix(unwritten, "recording stopped, and what fitted is kept");
	SM_TRY(unwritten);
	if (error)
		return SM_TAKE(error);
	*summary = (struct sm_record_summary){ recorder->rewriter.samples, recorder->rewriter.discarded,
					       sm_perf_writer_size(recorder->writer),
					       sm_perf_writer_is_stream(recorder->writer) };
	if (!recorder->rewriter.lost) /* or the record of an end may be among those lost */
		summary->living_processes = sm_ledger_living_processes(&recorder->evlist.ledger);
	SM_TRY(note_gaps(recorder));
	return sm_binaries_keep(&recorder->binaries, SM_KEPT_BINARIES, recorder->request->opts, recorder->path,
				recorder->request->notes);
}

const struct sm_perf_header *sm_recorder_header(const struct sm_recorder *recorder)
{
	return &recorder->stored;
}

uint64_t sm_recorder_now(const struct sm_recorder *recorder)
{
	return sm_plan_now(&recorder->plan);
}

uint64_t sm_recorder_wait_grain(const struct sm_recorder *recorder)
{
	return sm_waits_grain(&recorder->wait_samples.waits);
}

uint64_t sm_recorder_cpu_ns(const struct sm_recorder *recorder)
{
	struct sm_count count = { 0 };

	if (knows_cpu_time(recorder))
		sm_error_free(
			sm_evlist_peek(&recorder->evlist, sm_helper_event(&recorder->evlist, SM_HELPER_TIME), &count));
	return count.running;
}

struct sm_binaries *sm_recorder_binaries(struct sm_recorder *recorder)
{
	return &recorder->binaries;
}

struct sm_error *sm_recorder_keep_jit_files(struct sm_recorder *recorder)
{
	return sm_binaries_keep(&recorder->binaries, SM_KEPT_JIT_FILES, recorder->request->opts, recorder->path,
				recorder->request->notes);
}

void sm_recorder_free(struct sm_recorder *recorder)
{
	if (!recorder)
		return;
	sm_unwinding_free(recorder->unwinding);
	sm_perf_header_clear(&recorder->header);
	sm_perf_header_clear(&recorder->stored);
	sm_wait_stacks_clear(&recorder->wait_stacks);
	sm_wait_samples_clear(&recorder->wait_samples);
	sm_commands_clear(&recorder->commands);
	sm_aux_clear(&recorder->aux);
	sm_exits_clear(&recorder->exits);
	sm_steering_clear(&recorder->steering);
	sm_evlist_clear(&recorder->evlist);
	sm_record_plan_clear(&recorder->plan);
	sm_binaries_clear(&recorder->binaries);
	sm_rewriter_clear(&recorder->rewriter);
	sm_perf_writer_free(recorder->writer);
	sm_kcore_folder_clear(&recorder->folder);
	sm_buf_clear(&recorder->records);
	sm_buf_clear(&recorder->paired);
	sm_vec_clear(&recorder->polled);
	free(recorder);
}
