#include "import/perf/skim.h"

#include "perfdata/window.h"

enum { CHUNK_SIZE = SM_PIECE(1 << 20), CONVINCING_RUN = 16 };

struct walk {
	struct sm_skim *skim;
	struct sm_record_window *window;
	struct sm_skimmed current;
	struct sm_intern keys;
	SM_VEC(size_t) run_of_key; /* counted from 1 */
};

static void walk_clear(struct walk *walk)
{
	free(walk->window);
	sm_intern_clear(&walk->keys);
	sm_vec_clear(&walk->run_of_key);
}

const uint8_t *sm_guess_record(struct sm_cursor records, size_t offset)
{
	records.at += offset / 8 * 8;
	for (size_t tries = 2 * UINT16_MAX / 8; tries-- && !records.failed; sm_cursor_take(&records, 8)) {
		struct sm_cursor rest = records;
		struct sm_perf_record record;
		size_t run = 0;

		while (run < CONVINCING_RUN && sm_perf_next_record(&rest, &record) && record.type == PERF_RECORD_SAMPLE)
			run++;
		if (run == CONVINCING_RUN)
			return records.at;
	}
	return NULL;
}

static struct sm_placed place(const struct walk *walk, uint64_t time)
{
	const uint8_t *start = walk->window->original;

	return (struct sm_placed){ start, sm_session_moment(walk->skim->session, &walk->current.chunk, start, time) };
}

static struct sm_error *note_readings(struct walk *walk, const struct sm_perf_record *record)
{
	struct sm_skim *skim = walk->skim;
	struct sm_perf_sample sample;
	uint32_t id;

	if (!sm_perf_sample(skim->session->file, record, &sample) || !sample.readings.count)
		return NULL;

	struct sm_counter_key key = sm_counter_key(skim->session->file, &sample);
	struct sm_counter_run run = sm_counter_run_of(key, &sample, place(walk, sample.stamp.time));
	SM_TRY(sm_intern(&walk->keys, &key, sizeof(key), &id));
	if (id == walk->run_of_key.count)
		SM_TRY(sm_vec_push(&walk->run_of_key, 0));

	size_t *number = &walk->run_of_key.items[id];
	if (*number > walk->current.first_run) {
		sm_counter_run_extend(&skim->runs.items[*number - 1], &run);
		return NULL;
	}
	*number = skim->runs.count + 1;
	return sm_vec_push(&skim->runs, run);
}

static struct sm_error *note_record(struct walk *walk, const struct sm_perf_record *record)
{
	struct sm_skim *skim = walk->skim;
	const uint8_t *original = walk->window->original;
	struct sm_cursor cur = record->body;
	struct sm_perf_stamp stamp;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_KSYMBOL:
		sm_perf_stamp(skim->session->file, record, &stamp);
		return sm_sideband_keep(&skim->sideband, record, place(walk, stamp.time));
	case SM_RECORD_CALLCHAIN_DEFERRED:
		sm_perf_stamp(skim->session->file, record, &stamp);
		return sm_vec_push(&skim->deferred,
				   (struct sm_map_entry){ sm_hash_pair(sm_cursor_u64(&cur), (uint32_t)stamp.tid),
							  (uintptr_t)original });
	case PERF_RECORD_LOST:
		sm_cursor_u64(&cur); /* the event's id */
		skim->losses.lost_records += sm_cursor_u64(&cur);
		return NULL;
	case PERF_RECORD_LOST_SAMPLES:
		if (!(record->misc & SM_MISC_LOST_TO_FILTER))
			skim->losses.lost_samples += sm_cursor_u64(&cur);
		return NULL;
	case PERF_RECORD_THROTTLE:
		skim->losses.throttles++;
		return NULL;
	case PERF_RECORD_READ:
		return sm_vec_push(&skim->totals, original);
	default:
		return NULL;
	}
}

static struct sm_error *take_chunk(struct walk *walk, bool has_readings)
{
	struct sm_skim *skim = walk->skim;
	const struct sm_cursor *rest = &walk->window->rest;
	const uint8_t *limit = rest->at + SM_MIN((size_t)(skim->stop - rest->at), CHUNK_SIZE);
	struct sm_chunk *chunk = &walk->current.chunk;

	walk->current = (struct sm_skimmed){ { .records = *rest, .position = skim->position }, skim->runs.count };
	for (struct sm_perf_record record; rest->at < limit && sm_record_window_next(walk->window, &record);) {
		if (record.type != PERF_RECORD_SAMPLE)
			SM_TRY(note_record(walk, &record));
		else if (has_readings)
			SM_TRY(note_readings(walk, &record));
	}
	chunk->records.end = rest->at;
	walk->current.run_count = skim->runs.count - walk->current.first_run;
	skim->position += sm_cursor_left(&chunk->records);

	/* Its first page fault, if it had any, also mapped the end of the one before. */
	sm_mapped_release((skim->chunks.count ? &sm_vec_last(&skim->chunks).chunk : chunk)->records.at, rest->at);
	return sm_vec_push(&skim->chunks, walk->current);
}

struct sm_error *sm_skim_run(struct sm_skim *skim)
{
	SM_SCOPED(walk) walk = { .skim = skim };
	bool has_readings = false;

	sm_vec_each (event, &skim->session->file->events)
		has_readings |= !!(event->attr.sample_type & PERF_SAMPLE_READ);
	SM_TRY_ALLOC(walk.window = sm_record_window_new(skim->session->reading->input, !has_readings));
	sm_record_window_start(walk.window, skim->rest);
	while (walk.window->rest.at < skim->stop && !walk.window->rest.failed)
		SM_TRY(take_chunk(&walk, has_readings));
	skim->rest = walk.window->rest;
	return NULL;
}

void sm_skim_clear(struct sm_skim *skim)
{
	sm_vec_clear(&skim->chunks);
	sm_vec_clear(&skim->runs);
	sm_sideband_clear(&skim->sideband);
	sm_vec_clear(&skim->deferred);
	sm_vec_clear(&skim->totals);
}
