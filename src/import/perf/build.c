#include "import/perf/build.h"

#include "base/parallel.h"
#include "import/perf/memory.h"
#include "import/perf/order.h"
#include "import/perf/preload.h"
#include "import/perf/switches.h"
#include "import/perf/unsampled.h"
#include "perfdata/window.h"
#include "stream/lines.h"

enum { MOST_SINKS = 16 };

struct build {
	struct sm_session *session;
	atomic_size_t next_chunk;
	struct sm_tree_sink sinks[MOST_SINKS];
};

static void build_clear(struct build *build)
{
	for (size_t i = 0; i < MOST_SINKS; i++)
		sm_tree_sink_clear(&build->sinks[i]);
}

static struct sm_error *take_chunk(const struct sm_session *session, const struct sm_chunk *chunk,
				   struct sm_record_window *window, struct sm_tree_sink *sink)
{
	const struct sm_perf_header *header = &session->file->header;
	struct sm_perf_record record;
	struct sm_perf_sample sample;

	for (size_t i = chunk->first_seed; i < chunk->first_seed + chunk->seed_count; i++) {
		sm_perf_record_at(header, session->seeds.items[i].start, &record);
		if (sm_perf_sample(header, &record, &sample))
			SM_TRY(sm_tree_sink_seed(sink, &sample, session->seeds.items[i].time));
		sm_mapped_release(record.start, record.body.end);
	}
	sm_record_window_start(window, chunk->records);
	while (sm_record_window_next(window, &record)) {
		uint64_t position = sm_chunk_position(chunk, window->original);

		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		if (sm_perf_sample(header, &record, &sample))
			SM_TRY(sm_tree_sink_take(sink, &sample,
						 sm_stream_time(session->stream, sample.stamp.time, position)));
		else
			sm_stream_note_unreadable(session->stream, position);
	}
	sm_mapped_release(chunk->records.at, chunk->records.end);
	return NULL;
}

static struct sm_error *take_chunks(void *context, unsigned number)
{
	struct build *build = context;
	const struct sm_session *session = build->session;
	SM_AUTO_FREE struct sm_record_window *window = sm_record_window_new(session->reading->input, false);

	SM_TRY_ALLOC(window);
	for (size_t i; (i = atomic_fetch_add(&build->next_chunk, 1)) < session->chunks.count;) {
		SM_TRY(take_chunk(session, &session->chunks.items[i], window, &build->sinks[number]));
		if (!number)
			sm_reading_progress(session->reading, i, session->chunks.count);
	}
	return NULL;
}

struct sm_error *sm_build_tree(struct sm_session *session)
{
	struct sm_reading *reading = session->reading;
	struct sm_tree_sink_opts opts = { session->columns.items, sm_trace_exact_event(session->trace),
					  reading->opts->timeline,
					  session->run.end - SM_MIN(session->run.end, session->run.start) };
	SM_SCOPED(build) build = { .session = session };
	bool in_order = session->trace || session->needs_order;
	size_t threads = sm_load_threads(reading->opts);
	size_t count = in_order ? 1 : SM_MAX(SM_MIN(threads, SM_MIN(session->chunks.count, MOST_SINKS)), 1);

	opts.untimed_accesses = reading->opts->untimed_accesses;
	SM_TRY(sm_memory_begin(session, &opts.access_columns));
	SM_TRY(sm_preload(session));
	for (size_t i = 0; i < count; i++)
		SM_TRY(sm_tree_sink_init(&build.sinks[i], session->stream, opts));
	if (session->trace) /* its samples are sums already, over the widest slices */
		build.sinks->tally.timed_samples = UINT64_MAX / 2 + 1;
	if (sm_session_has_switches(session) && !session->trace)
		SM_TRY(sm_switches_build(session, build.sinks));
	else if (in_order)
		SM_TRY(sm_session_in_order(session, (struct sm_sink){ sm_tree_sink_take, build.sinks }, NULL));
	else
		SM_TRY(sm_parallel((unsigned)count, take_chunks, &build));
	for (size_t i = 0; i < count; i++)
		reading->filtered_out += build.sinks[i].filtered_out;
	if (reading->profile->data_rows == SM_DATA_LINES)
		SM_TRY(sm_lines_add(build.sinks, count, reading->opts->most_lines));
	SM_TRY(sm_unsampled_add(session, build.sinks, count));
	SM_TRY(sm_tree_sinks_finish(build.sinks, count));
	return sm_memory_finish(session, build.sinks, count);
}
