#include "import/perf/scan.h"

#include "base/parallel.h"
#include "import/perf/sideband.h"
#include "import/perf/skim.h"

enum { MOST_PARTS = 16, SMALLEST_PART = 4 << 20 };

struct scan {
	struct sm_session *session;
	struct sm_perf_counters *counters;
	struct sm_sideband sideband;
	struct sm_skim parts[MOST_PARTS];
};

static void scan_clear(struct scan *scan)
{
	sm_sideband_clear(&scan->sideband);
	for (size_t i = 0; i < MOST_PARTS; i++)
		sm_skim_clear(&scan->parts[i]);
}

void sm_losses_note_unreadable(const struct sm_session *session, struct sm_losses *losses, const uint8_t *record)
{
	if (losses->unreadable++)
		return;
	sm_vec_each (segment, &session->file->segments) {
		if (record >= segment->records.at && record < segment->records.end) {
			losses->unreadable_in = segment->name;
			losses->unreadable_at = segment->offset + (uint64_t)(record - segment->records.at);
		}
	}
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
	session->size += sm_cursor_left(&chunk.records);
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
		SM_TRY(sm_map_put(&session->deferred, entry->key, entry->value));
	sm_vec_each (total, &skim->totals) {
		sm_session_record(session, *total, &record);
		SM_TRY(sm_perf_counters_note_total(scan->counters, session, &record));
	}
	session->losses.lost_records += skim->losses.lost_records;
	session->losses.lost_samples += skim->losses.lost_samples;
	session->losses.throttles += skim->losses.throttles;
	return sm_sideband_take(&scan->sideband, &skim->sideband);
}

static struct sm_skim skim_of(const struct sm_session *session, struct sm_cursor rest, const uint8_t *from,
			      const uint8_t *stop)
{
	uint64_t position = session->size + (uint64_t)(from - rest.at);

	rest.at = from;
	return (struct sm_skim){ session, rest, stop, position };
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
			scan->parts[count++] = skim_of(scan->session, records, from, next);
			from = next;
		}
	}
	scan->parts[count++] = skim_of(scan->session, records, from, records.end);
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
			*part = skim_of(scan->session, rest, rest.at, part->stop);
			SM_TRY(sm_skim_run(part));
		}
		SM_TRY(take_skim(scan, part));
		rest = part->rest;
		sm_skim_clear(part);
	}
	return rest.failed ? sm_perf_warn_unread(segment, rest.at, &scan->session->reading->profile->warnings) : NULL;
}

struct sm_error *sm_scan(struct sm_session *session, struct sm_perf_counters *counters)
{
	SM_SCOPED(scan) scan = { .session = session, .counters = counters };

	SM_TRY(sm_vec_resize(&counters->events, session->file->events.count));
	sm_vec_each (segment, &session->file->segments)
		SM_TRY(scan_segment(&scan, segment));
	sm_vec_each (run, &counters->runs) {
		session->needs_order |= run->is_disordered;
		counters->per_cpu |= run->has_several_threads;
	}
	return sm_sideband_apply(&scan.sideband, session);
}
