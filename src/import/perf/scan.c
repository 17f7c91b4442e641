#include "import/perf/scan.h"

#include "base/parallel.h"
#include "import/perf/origin.h"
#include "import/perf/skim.h"
#include "stream/queue.h"

enum { MOST_PARTS = 16, SMALLEST_PART = 4 << 20 };

struct scan {
	struct sm_session *session;
	struct sm_perf_counters *counters;
	uint64_t position;	/* of the segment in hand */
	struct sm_arena copies; /* of the side-band records in the stream's queue */
	uint64_t last_time;	/* of those */
	struct sm_skim parts[MOST_PARTS];
};

static void scan_clear(struct scan *scan)
{
	sm_arena_clear(&scan->copies);
	for (size_t i = 0; i < MOST_PARTS; i++)
		sm_skim_clear(&scan->parts[i]);
}

static struct sm_error *take_chunk(struct scan *scan, const struct sm_skim *skim, const struct sm_skimmed *skimmed)
{
	struct sm_session *session = scan->session;
	struct sm_chunk chunk = skimmed->chunk;

	chunk.first_seed = session->seeds.count;
	for (size_t i = skimmed->first_run; i < skimmed->first_run + skimmed->run_count; i++) {
		struct sm_placed before;

		SM_TRY(sm_perf_counters_note(scan->counters, session, &skim->runs.items[i], &before));
		if (before.start)
			SM_TRY(sm_vec_push(&session->seeds, before));
	}
	chunk.seed_count = session->seeds.count - chunk.first_seed;
	sm_mapped_release(chunk.records.at, chunk.records.end);
	return sm_vec_push(&session->chunks, chunk);
}

static struct sm_error *take_skim(struct scan *scan, struct sm_skim *skim)
{
	struct sm_session *session = scan->session;
	struct sm_perf_record record;

	sm_vec_each (skimmed, &skim->chunks)
		SM_TRY(take_chunk(scan, skim, skimmed));
	sm_vec_each (entry, &skim->deferred)
		SM_TRY(sm_map_put(&session->stream->deferred, entry->key, entry->value));
	sm_vec_each (total, &skim->totals) {
		sm_perf_record_at(&session->file->header, *total, &record);
		SM_TRY(sm_perf_counters_note_total(scan->counters, session, &record));
	}
	sm_arena_take(&scan->copies, &skim->copies);
	sm_vec_each (entry, &skim->sideband) {
		scan->last_time = SM_MAX(scan->last_time, entry->time);
		SM_TRY(sm_heap_push(&session->stream->queue, *entry));
	}
	return NULL;
}

static struct sm_skim skim_of(const struct scan *scan, struct sm_cursor segment, const uint8_t *from,
			      const uint8_t *stop)
{
	uint64_t position = scan->position + (uint64_t)(from - segment.at);

	segment.at = from;
	return sm_skim_of(scan->session, segment, position, stop);
}

/* Returns the number of parts. */
static unsigned divide(struct scan *scan, struct sm_cursor records)
{
	size_t size = sm_cursor_left(&records), threads = sm_load_threads(scan->session->reading->opts);
	size_t wanted = SM_MIN(SM_MIN(threads, MOST_PARTS), size / SMALLEST_PART);
	const uint8_t *from = records.at;
	unsigned count = 0;

	for (size_t part = 1; part < wanted; part++) {
		const uint8_t *next = sm_guess_record(records, size / wanted * part);

		if (next) {
			scan->parts[count++] = skim_of(scan, records, from, next);
			from = next;
		}
	}
	scan->parts[count++] = skim_of(scan, records, from, records.end);
	return count;
}

static struct sm_error *skim_part(void *context, unsigned number)
{
	return sm_skim_run(&((struct scan *)context)->parts[number]);
}

static struct sm_error *scan_segment(struct scan *scan, const struct sm_perf_segment *segment)
{
	struct sm_cursor rest = segment->records;
	unsigned count = divide(scan, rest);

	SM_TRY(sm_parallel(count, skim_part, scan));
	for (unsigned i = 0; i < count; i++) {
		struct sm_skim *part = &scan->parts[i];
		bool was_guessed_wrong = i && rest.at != part->chunks.items[0].chunk.records.at;

		if (was_guessed_wrong || rest.failed) {
			sm_skim_clear(part);
			*part = skim_of(scan, segment->records, rest.at, part->stop);
			part->rest.failed = rest.failed;
			SM_TRY(sm_skim_run(part));
		}
		SM_TRY(take_skim(scan, part));
		rest = part->rest;
		sm_skim_clear(part);
	}
	scan->position += sm_cursor_left(&segment->records);
	return rest.failed ? sm_perf_warn_unread(segment, rest.at, &scan->session->reading->profile->warnings) : NULL;
}

/* With maps and threads known for all times, any thread can name any sample. */
static struct sm_error *apply_sideband(const struct scan *scan)
{
	const struct sm_session *session = scan->session;
	struct sm_stream *stream = session->stream;

	stream->dating = sm_dating_of(session->file, session->reading->input, stream->timed ? scan->last_time : 0);
	for (struct sm_queued next; stream->queue.count;)
		SM_TRY(sm_stream_next(stream, UINT64_MAX, &next));
	sm_vec_clear(&stream->queue);
	stream->knows_sideband = true;
	return NULL;
}

struct sm_error *sm_scan(struct sm_session *session, struct sm_perf_counters *counters)
{
	SM_SCOPED(scan) scan = { .session = session, .counters = counters };

	SM_TRY(sm_vec_resize(&counters->events, session->file->header.events.count));
	sm_vec_each (segment, &session->file->segments)
		SM_TRY(scan_segment(&scan, segment));
	sm_vec_each (run, &counters->runs) {
		session->needs_order |= run->is_disordered;
		counters->per_cpu |= run->has_several_threads;
	}
	return apply_sideband(&scan);
}
