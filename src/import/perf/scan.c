#include "import/perf/scan.h"

#include "base/parallel.h"
#include "import/perf/sideband.h"
#include "import/perf/skim.h"

struct scan {
	struct sm_session *session;
	struct sm_counters *counters;
	struct sm_sideband sideband;
	bool has_readings;
	struct sm_cursor records; /* what is left of the segment */
	const uint8_t *middle;	  /* where `later` starts */
	struct sm_skim later;
};

static void scan_clear(struct scan *scan)
{
	sm_sideband_clear(&scan->sideband);
	sm_skim_clear(&scan->later);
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

static struct sm_error *note_readings(struct scan *scan, struct sm_chunk *chunk, const struct sm_perf_record *record)
{
	struct sm_session *session = scan->session;
	struct sm_counter_state *state;
	struct sm_perf_sample sample;

	if (!sm_perf_sample(session->file, record, &sample) || !sample.readings.count)
		return NULL;
	SM_TRY(sm_counters_note(scan->counters, session->file, &sample, &state));

	uint64_t moment = sm_session_moment(session, chunk, record, sample.stamp.time);
	if (state->last_record && state->last_chunk != session->chunks.count) {
		SM_TRY(sm_vec_push(&session->seeds, (struct sm_placed){ state->last_record, state->last_moment }));
		chunk->seed_count++;
	}
	session->needs_order |= moment < state->last_moment;
	state->last_record = record->start;
	state->last_moment = moment;
	state->last_chunk = session->chunks.count;
	return NULL;
}

static struct sm_error *note_record(struct scan *scan, const struct sm_chunk *chunk,
				    const struct sm_perf_record *record)
{
	struct sm_session *session = scan->session;
	struct sm_cursor cur = record->body;
	struct sm_perf_stamp stamp;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_KSYMBOL:
		sm_perf_stamp(session->file, record, &stamp);
		return sm_sideband_keep(&scan->sideband, record, sm_session_moment(session, chunk, record, stamp.time));
	case SM_RECORD_CALLCHAIN_DEFERRED:
		sm_perf_stamp(session->file, record, &stamp);
		return sm_map_put(&session->deferred, sm_hash_pair(sm_cursor_u64(&cur), (uint32_t)stamp.tid),
				  (uintptr_t)record->start);
	case PERF_RECORD_LOST:
		sm_cursor_u64(&cur); /* the event's id */
		session->losses.lost_records += sm_cursor_u64(&cur);
		return NULL;
	case PERF_RECORD_LOST_SAMPLES:
		if (!(record->misc & SM_MISC_LOST_TO_FILTER))
			session->losses.lost_samples += sm_cursor_u64(&cur);
		return NULL;
	case PERF_RECORD_THROTTLE:
		session->losses.throttles++;
		return NULL;
	case PERF_RECORD_READ:
		sm_counters_note_total(scan->counters, session->file, record);
		return NULL;
	default:
		return NULL;
	}
}

static struct sm_chunk next_chunk(const struct sm_session *session, struct sm_cursor records)
{
	return (struct sm_chunk){ .records = records, .position = session->size, .first_seed = session->seeds.count };
}

static struct sm_error *add_chunk(struct sm_session *session, struct sm_chunk chunk, bool was_touched)
{
	/* The chunk's first page fault also mapped the end of the one before. */
	const struct sm_cursor *before = session->chunks.count ? &sm_vec_last(&session->chunks).records : NULL;

	if (was_touched)
		sm_mapped_release(before && before->end == chunk.records.at ? before->at : chunk.records.at,
				  chunk.records.end);
	session->size += sm_cursor_left(&chunk.records);
	return sm_vec_push(&session->chunks, chunk);
}

static struct sm_error *scan_until(struct scan *scan, const uint8_t *stop)
{
	struct sm_cursor *records = &scan->records;
	struct sm_perf_record record;

	while (records->at < stop && !records->failed) {
		struct sm_chunk chunk = next_chunk(scan->session, *records);
		const uint8_t *limit = SM_MIN(sm_chunk_limit(records, scan->session->size), stop);

		while (records->at < limit && sm_perf_next_record(records, &record)) {
			sm_fetch_headers(&record, records);
			if (record.type != PERF_RECORD_SAMPLE)
				SM_TRY(note_record(scan, &chunk, &record));
			else if (scan->has_readings)
				SM_TRY(note_readings(scan, &chunk, &record));
		}
		chunk.records.end = records->at;
		SM_TRY(add_chunk(scan->session, chunk, true));
	}
	return NULL;
}

static struct sm_error *scan_half(void *context, unsigned is_later)
{
	struct scan *scan = context;

	return is_later ? sm_skim_run(&scan->later) : scan_until(scan, scan->middle);
}

static struct sm_error *take_skim(struct scan *scan)
{
	struct sm_perf_record record;

	sm_vec_each (skimmed, &scan->later.chunks) {
		struct sm_chunk chunk = next_chunk(scan->session, skimmed->records);

		for (size_t i = 0; i < skimmed->notable_count; i++) {
			sm_session_record(scan->session, scan->later.notable.items[skimmed->first_notable + i],
					  &record);
			SM_TRY(note_record(scan, &chunk, &record));
		}
		SM_TRY(add_chunk(scan->session, chunk, skimmed->notable_count));
	}
	scan->records = scan->later.rest;
	return NULL;
}

static struct sm_error *scan_segment(struct scan *scan, const struct sm_perf_segment *segment)
{
	/* Readings must be followed sample by sample. */
	bool may_split = !scan->has_readings && scan->session->reading->opts->threads != 1;

	scan->records = segment->records;
	scan->middle = may_split ? sm_guess_middle(segment->records) : NULL;
	if (scan->middle) {
		scan->later.rest = segment->records;
		scan->later.rest.at = scan->middle;
		SM_TRY(sm_parallel(2, scan_half, scan));
		if (scan->records.at == scan->middle)
			SM_TRY(take_skim(scan));
		sm_skim_clear(&scan->later);
	}
	SM_TRY(scan_until(scan, segment->records.end));
	return scan->records.failed
		       ? sm_perf_warn_unread(segment, scan->records.at, &scan->session->reading->profile->warnings)
		       : NULL;
}

struct sm_error *sm_scan(struct sm_session *session, struct sm_counters *counters)
{
	SM_SCOPED(scan) scan = { .session = session, .counters = counters };

	SM_TRY(sm_vec_resize(&counters->events, session->file->events.count));
	sm_vec_each (event, &session->file->events)
		scan.has_readings |= !!(event->attr.sample_type & PERF_SAMPLE_READ);
	sm_vec_each (segment, &session->file->segments)
		SM_TRY(scan_segment(&scan, segment));
	return sm_sideband_apply(&scan.sideband, session);
}
