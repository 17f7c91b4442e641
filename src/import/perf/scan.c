#include "import/perf/scan.h"

#include "import/perf/sideband.h"

/* Releasing a chunk interrupts the other threads, so chunks grow with the file. */
enum { SMALL_CHUNK = 1 << 20, LARGE_CHUNK = 3 << 20, LARGE_FILE = 16 << 20, LOOK_AHEAD = 4096 };

struct scan {
	struct sm_session *session;
	struct sm_counters *counters;
	struct sm_sideband sideband;
	bool has_readings;
};

static void scan_clear(struct scan *scan)
{
	sm_sideband_clear(&scan->sideband);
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

static struct sm_error *scan_chunk(struct scan *scan, struct sm_cursor *records)
{
	struct sm_session *session = scan->session;
	struct sm_chunk chunk = { .records = *records, .position = session->size, .first_seed = session->seeds.count };
	struct sm_perf_record record;

	while (records->at - chunk.records.at < (session->size < LARGE_FILE ? SMALL_CHUNK : LARGE_CHUNK) &&
	       sm_perf_next_record(records, &record)) {
		/* Each header leads to the next, so waiting for them one by one would take most of the time. */
		if (sm_cursor_left(records) > LOOK_AHEAD && records->at - record.start < LOOK_AHEAD / 2)
			for (const uint8_t *line = record.start; line < records->at; line += 64)
				__builtin_prefetch(line + LOOK_AHEAD);
		if (record.type != PERF_RECORD_SAMPLE)
			SM_TRY(note_record(scan, &chunk, &record));
		else if (scan->has_readings)
			SM_TRY(note_readings(scan, &chunk, &record));
	}
	chunk.records.end = records->at;
	session->size += sm_cursor_left(&chunk.records);

	/* The chunk's first page fault also mapped the end of the one before. */
	const struct sm_cursor *before = session->chunks.count ? &sm_vec_last(&session->chunks).records : NULL;
	sm_mapped_release(before && before->end == chunk.records.at ? before->at : chunk.records.at, chunk.records.end);
	return sm_vec_push(&session->chunks, chunk);
}

struct sm_error *sm_scan(struct sm_session *session, struct sm_counters *counters)
{
	SM_SCOPED(scan) scan = { .session = session, .counters = counters };

	SM_TRY(sm_vec_resize(&counters->events, session->file->events.count));
	sm_vec_each (event, &session->file->events)
		scan.has_readings |= !!(event->attr.sample_type & PERF_SAMPLE_READ);
	sm_vec_each (segment, &session->file->segments) {
		struct sm_cursor records = segment->records;

		while (sm_cursor_left(&records) && !records.failed)
			SM_TRY(scan_chunk(&scan, &records));
		if (records.failed)
			SM_TRY(sm_perf_warn_unread(segment, records.at, &session->reading->profile->warnings));
	}
	return sm_sideband_apply(&scan.sideband, session);
}
