#include "record/recorder.h"

#include <errno.h>
#include <inttypes.h>

#include "perfdata/encode.h"
#include "perfdata/sideband.h"
#include "record/aux.h"
#include "record/existing.h"
#include "record/exits.h"
#include "record/features.h"
#include "record/kcore.h"
#include "record/planner.h"
#include "record/rewrite.h"
#include "record/steering.h"
#include "record/totals.h"
#include "record/unwinding.h"
#include "stream/chain_sink.h"

enum {
	LONGEST_WAIT_MS = 100,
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
	struct sm_perf_header header;	/* of the records between the rewriter and unwinding */
	struct sm_unwinding *unwinding; /* NULL if the plan has none */
	struct sm_perf_writer *writer;
	bool has_open_round;
	struct sm_buf records;
	SM_VEC(struct pollfd) polled; /* the caller's descriptor, then the rings */
};

/* The tracking event is stored as part of the first one, so that readers list no dummy among the events. */
static struct perf_event_attr stored_attr(const struct sm_record_plan *plan, size_t event)
{
	const struct sm_event_spec *spec = &plan->events.specs.items[event];
	const struct perf_event_attr *tracking = &plan->tracking;
	struct perf_event_attr attr = spec->attr;

	attr.sig_data = SM_OWN_EVENT_MARK | (attr.freq ? 0 : SM_MIN(attr.sample_period, SM_OWN_EVENT_PERIOD));
	if (spec->steered_frequency) { /* as it was asked for, and as the periods of its samples vary */
		attr.freq = 1;
		attr.sample_freq = spec->steered_frequency;
	}
	if (event == plan->fault_event)
		attr.sample_type = plan->early_faults.sample_type;
	if (spec->sample_read) {
		attr.inherit = 0; /* as its readings are no longer one series for each thread */
		sm_vec_each (member, &plan->events.specs) {
			if (member->leader != spec->leader || member->only_read)
				continue;
			/* perf prints a member's share of a sample by the member's own description. */
			attr.sample_type = member->attr.sample_type;
			attr.branch_sample_type = member->attr.branch_sample_type;
			attr.sample_regs_user = member->attr.sample_regs_user;
			attr.sample_stack_user = member->attr.sample_stack_user;
			attr.exclude_callchain_user = member->attr.exclude_callchain_user;
		}
	}
	if (!event) {
		attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
		attr.mmap_data = tracking->mmap_data;
		attr.context_switch = tracking->context_switch;
		attr.ksymbol = tracking->ksymbol;
		attr.build_id = tracking->build_id;
	}
	return attr;
}

static struct sm_error *declare_events(struct sm_recorder *recorder)
{
	const struct sm_evlist *evlist = &recorder->evlist;
	SM_AUTO_FREE SM_VEC(uint64_t) ids = { 0 };

	for (size_t event = 0; event < recorder->plan.events.specs.count; event++) {
		struct perf_event_attr attr = stored_attr(&recorder->plan, event);

		ids.count = 0;
		sm_vec_each (event_fd, &evlist->list)
			if (event_fd->event == event ||
			    (!event && event_fd->event == sm_helper_event(evlist, SM_HELPER_TRACKING)))
				SM_TRY(sm_vec_push(&ids, event_fd->id));
		SM_TRY(sm_perf_add_event(&recorder->header, &attr, NULL, &(uint32_t){ 0 }));
		sm_vec_each (id, &ids)
			SM_TRY(sm_map_put(&recorder->header.event_of_id, *id, event));
		attr = sm_chain_sink_attr(attr);
		SM_TRY(sm_perf_writer_add_event(recorder->writer, &attr, sm_evlist_spec(evlist, event)->name, ids.items,
						ids.count));
	}
	return NULL;
}

static uint64_t tracking_id(const struct sm_evlist *evlist)
{
	return sm_evlist_id(evlist, sm_helper_event(evlist, SM_HELPER_TRACKING));
}

static struct sm_error *add_mark(struct sm_recorder *recorder, enum sm_perf_record_type type)
{
	struct perf_event_header mark = { .type = type, .size = sizeof(mark) };

	return sm_perf_writer_add(recorder->writer, &mark, sizeof(mark));
}

static struct sm_error *write_records(struct sm_recorder *recorder)
{
	recorder->has_open_round |= recorder->records.size > 0;
	return sm_perf_writer_add(recorder->writer, recorder->records.data, recorder->records.size);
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

	if (!recorder->unwinding)
		return NULL;
	sm_unwinding_advance(recorder->unwinding, complete_until);
	SM_TRY(sm_unwinding_collect(recorder->unwinding, waits, &recorder->records));
	recorder->rewriter.drops_copies =
		sm_unwinding_backlog(recorder->unwinding) > BACKLOG_IN_RINGS * rings->count * rings->items[0].size;
	return write_records(recorder);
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
	return NULL;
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
	SM_TRY(watch_rings(recorder));
	SM_TRY(declare_events(recorder));
	SM_TRY(sm_aux_open(&recorder->evlist, recorder->writer, &recorder->aux));
	if (recorder->plan.unwinds)
		SM_TRY(start_unwinding(recorder));

	/* Tracking starts first, so that no mapping falls between what /proc shows and what the kernel reports. */
	if (request->target->kind != SM_TARGET_COMMAND)
		sm_evlist_switch_helper(&recorder->evlist, SM_HELPER_TRACKING, true);
	SM_TRY(sm_existing_describe(&(struct sm_existing){ request, &recorder->plan, recorder->writer,
							   &recorder->binaries, tracking_id(&recorder->evlist),
							   &recorder->records }));
	SM_TRY(pass_on(recorder));
	SM_TRY(write_unwound(recorder, 0, true));
	recorder->has_open_round = false;
	SM_TRY(add_mark(recorder, SM_RECORD_FINISHED_INIT));
	SM_TRY(sm_perf_writer_flush(recorder->writer));
	*out = SM_TAKE(recorder);
	return NULL;
}

void sm_recorder_enable(struct sm_recorder *recorder)
{
	sm_exits_skip_past(&recorder->exits, &recorder->evlist.ledger);
	sm_exits_switch(&recorder->exits, true);
	sm_evlist_switch(&recorder->evlist, true);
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

static struct sm_error *drain(struct sm_recorder *recorder, bool is_last)
{
	uint64_t read_at = sm_monotonic_ns();

	recorder->evlist.ledger.round++;
	sm_vec_each (ring, &recorder->evlist.birth_rings)
		SM_TRY(follow_threads(recorder, ring));
	SM_TRY(empty_rings(recorder));

	/* A mapping that one of those samples needs may have come into a ring just after that was read. */
	uint64_t complete_until = is_last ? UINT64_MAX : recorder->rewriter.latest_time;
	if (recorder->unwinding)
		SM_TRY(empty_rings(recorder));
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

	recorder->polled.items[0].fd = wake_fd;

	int result = recorder->evlist.kernel->poll(
		recorder->polled.items, recorder->polled.count,
		sm_steering_patience(&recorder->steering, &recorder->evlist,
				     sm_binaries_patience(&recorder->binaries, (int)longest)));
	if (result < 0 && result != -EINTR)
		return sm_error_system(-result, "cannot wait for samples");
	return drain(recorder, false);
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

static struct sm_error *write_totals(struct sm_recorder *recorder)
{
	SM_TRY(sm_evlist_settle(&recorder->evlist));
	sm_exits_settle(&recorder->exits, &recorder->evlist.ledger);
	sm_buf_truncate(&recorder->records, 0);
	SM_TRY(sm_totals_put(&recorder->evlist, &recorder->records));
	put_last_loss(recorder);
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
			       " records were lost to full buffers; lower -F, or raise --mmap-pages above %zu",
			       recorder->rewriter.lost, recorder->evlist.rings.items[0].size / (size_t)getpagesize()));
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
	SM_TRY(sm_steering_warn(&recorder->steering, &recorder->evlist));
	return recorder->request->opts->is_reported ? NULL : sm_totals_warn(&recorder->evlist, notes);
}

struct sm_error *sm_recorder_finish(struct sm_recorder *recorder, struct sm_record_summary *summary)
{
	sm_evlist_switch(&recorder->evlist, false);
	sm_exits_switch(&recorder->exits, false);
	sm_evlist_switch_helper(&recorder->evlist, SM_HELPER_TRACKING, false);

	SM_AUTO(sm_error) *error = drain(recorder, true);
	if (!error && recorder->request->opts->snapshot_at_end)
		error = sm_aux_snapshot(&recorder->aux);
	if (!error)
		error = write_totals(recorder);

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

const struct sm_binaries *sm_recorder_binaries(const struct sm_recorder *recorder)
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
	sm_vec_clear(&recorder->polled);
	free(recorder);
}
