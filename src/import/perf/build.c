#include "import/perf/build.h"

#include "base/parallel.h"
#include "import/perf/order.h"
#include "import/perf/paths.h"
#include "import/perf/preload.h"
#include "import/perf/scan.h"
#include "import/perf/unsampled.h"
#include "import/perf/weights.h"
#include "perfdata/window.h"
#include "pmu/events.h"

enum { MOST_WORKERS = 16 };

struct worker {
	_Alignas(128) struct sm_session *session;
	struct sm_record_window *window;
	struct sm_paths *paths;
	struct sm_weights weights;
	struct sm_tally tally;
	struct sm_losses losses;
	uint64_t filtered_out;
	uint64_t cuts[SM_UNWIND_END_COUNT];
};

struct build {
	struct sm_session *session;
	pthread_mutex_t profile_lock;
	atomic_size_t next_chunk;
	unsigned worker_count;
	struct worker workers[MOST_WORKERS];
};

static void build_clear(struct build *build)
{
	for (struct worker *worker = build->workers; worker < build->workers + build->worker_count; worker++) {
		free(worker->window);
		sm_paths_free(worker->paths);
		sm_weights_clear(&worker->weights);
		sm_tally_clear(&worker->tally);
	}
}

/* A clock that may not sample in the kernel skips its ticks there, and its next sample carries them all. */
static uint64_t periods_spanned(const struct worker *worker, const struct sm_perf_sample *sample)
{
	enum { MOST_PERIODS = 1000 };
	const struct perf_event_attr *attr = &worker->session->file->events.items[sample->event].attr;

	if (!attr->exclude_kernel || !sm_event_is_clock(attr) || !sample->period)
		return 1;
	sm_vec_each (weight, &worker->weights.list)
		if (weight->event == sample->event && weight->value > sample->period)
			return SM_MIN(weight->value / sample->period, MOST_PERIODS);
	return 1;
}

static struct sm_error *add_weights(struct worker *worker, const struct sm_perf_sample *sample, struct sm_cell cell)
{
	const struct sm_session *session = worker->session;
	const struct sm_last_sample *last = worker->weights.last;

	sm_vec_each (weight, &worker->weights.list) {
		cell.event = session->columns.items[weight->event];
		cell.value = weight->value;
		if (cell.event != SM_NONE)
			SM_TRY(sample->fields & PERF_SAMPLE_TIME && sample->stamp.time
				       ? sm_tally_add_at(&worker->tally, cell, sample->stamp.time)
				       : sm_tally_add(&worker->tally, cell));
	}
	if (!last || !last->exists)
		return NULL;
	return sm_tally_move(&worker->tally,
			     (struct sm_move){ cell.node, last->node, cell.task, last->task,
					       (uint16_t)worker->weights.leader, periods_spanned(worker, sample) });
}

/* A seed was counted in an earlier chunk, and only says where its group's next deltas start from. */
static struct sm_error *take_sample(struct worker *worker, const struct sm_perf_sample *sample, uint64_t moment,
				    bool is_seed)
{
	const struct sm_session *session = worker->session;
	struct sm_cell cell = { .node = SM_ROOT, .samples = 1 };
	enum sm_unwind_end end;
	struct sm_owner owner;

	SM_TRY(sm_weigh(&worker->weights, session, sample, moment));
	SM_TRY(sm_paths_owner(worker->paths, sample, moment, &owner));
	if (owner.is_kept && sm_filter_keeps_time(&session->reading->opts->filter, sample->stamp.time)) {
		cell.task = owner.task;
		if (session->trace && sm_trace_is_exact(session->trace, sample->event))
			cell.samples = sample->period;
		SM_TRY(sm_paths_node(worker->paths, sample, moment, owner.root, &cell.node, &end));
		if (!is_seed) {
			worker->cuts[end]++;
			SM_TRY(sm_error_prefix(add_weights(worker, sample, cell), "%s", session->file->name));
		}
	} else if (!is_seed) {
		worker->filtered_out += worker->weights.list.count;
	}

	struct sm_last_sample *last = worker->weights.last;
	if (last) {
		last->exists = true;
		last->node = cell.node;
		last->task = cell.task;
	}
	return NULL;
}

static struct sm_error *take_chunk(struct worker *worker, const struct sm_chunk *chunk)
{
	const struct sm_session *session = worker->session;
	struct sm_record_window *window = worker->window;
	struct sm_perf_record record;
	struct sm_perf_sample sample;

	for (size_t i = chunk->first_seed; i < chunk->first_seed + chunk->seed_count; i++) {
		sm_session_record(session, session->seeds.items[i].start, &record);
		if (sm_perf_sample(session->file, &record, &sample))
			SM_TRY(take_sample(worker, &sample, session->seeds.items[i].moment, true));
		sm_mapped_release(record.start, record.body.end);
	}
	sm_record_window_start(window, chunk->records);
	while (sm_record_window_next(window, &record)) {
		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		if (sm_perf_sample(session->file, &record, &sample))
			SM_TRY(take_sample(worker, &sample,
					   sm_session_moment(session, chunk, window->original, sample.stamp.time),
					   false));
		else
			sm_losses_note_unreadable(session, &worker->losses, window->original);
	}
	sm_mapped_release(chunk->records.at, chunk->records.end);
	return NULL;
}

static struct sm_error *take_chunks(void *context, unsigned number)
{
	struct build *build = context;
	const struct sm_session *session = build->session;

	for (size_t i; (i = atomic_fetch_add(&build->next_chunk, 1)) < session->chunks.count;) {
		SM_TRY(take_chunk(&build->workers[number], &session->chunks.items[i]));
		if (!number)
			sm_reading_progress(session->reading, i, session->chunks.count);
	}
	return NULL;
}

static struct sm_error *take_in_order(void *context, const struct sm_perf_sample *sample, uint64_t moment)
{
	return take_sample(context, sample, moment, false);
}

static void add_losses(struct sm_losses *into, const struct sm_losses *from)
{
	if (from->unreadable && (!into->unreadable || from->unreadable_at < into->unreadable_at)) {
		into->unreadable_in = from->unreadable_in;
		into->unreadable_at = from->unreadable_at;
	}
	into->unreadable += from->unreadable;
}

static struct sm_error *gather(struct build *build)
{
	struct sm_reading *reading = build->session->reading;
	struct sm_tally tallies[MOST_WORKERS], *filled[MOST_WORKERS];
	uint64_t cuts[SM_UNWIND_END_COUNT] = { 0 };

	for (unsigned i = 0; i < build->worker_count; i++) {
		reading->filtered_out += build->workers[i].filtered_out;
		filled[i] = &build->workers[i].tally;
	}
	SM_TRY(sm_unsampled_add(build->session, build->workers[0].paths, filled, build->worker_count));
	for (unsigned i = 0; i < build->worker_count; i++) {
		struct worker *worker = &build->workers[i];

		sm_paths_free(SM_TAKE(worker->paths));
		tallies[i] = worker->tally;
		add_losses(&build->session->losses, &worker->losses);
		for (size_t end = 0; end < SM_UNWIND_END_COUNT; end++)
			cuts[end] += worker->cuts[end];
	}

	struct sm_error *error = sm_profile_adopt(reading->profile, tallies, build->worker_count);
	for (unsigned i = 0; i < build->worker_count; i++)
		build->workers[i].tally = tallies[i];
	return error ? error : sm_stack_warn(cuts, &reading->profile->warnings);
}

struct sm_error *sm_build_tree(struct sm_session *session)
{
	const struct sm_load_opts *opts = session->reading->opts;
	SM_SCOPED(build) build = { .session = session, .profile_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP };
	bool in_order = session->trace || session->needs_order;
	size_t wanted = sm_load_threads(opts);

	SM_TRY(sm_preload(session, (unsigned)wanted));
	wanted = SM_MIN(wanted, SM_MIN(session->chunks.count, MOST_WORKERS));
	build.worker_count = in_order || !wanted ? 1 : (unsigned)wanted;
	for (struct worker *worker = build.workers; worker < build.workers + build.worker_count; worker++) {
		worker->session = session;
		SM_TRY_ALLOC(worker->window = sm_record_window_new(session->reading->input, false));
		worker->tally.fine = opts->timeline;
		SM_TRY(sm_paths_new(session, &build.profile_lock, &worker->paths));
	}
	if (in_order)
		SM_TRY(sm_session_in_order(session, (struct sm_ordered_visitor){ take_in_order, build.workers }));
	else
		SM_TRY(sm_parallel(build.worker_count, take_chunks, &build));
	return gather(&build);
}
