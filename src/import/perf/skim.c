#include "import/perf/skim.h"

#include "perfdata/window.h"
#include "stream/sideband.h"

enum { CHUNK_SIZE = SM_PIECE(1 << 20), CONVINCING_RUN = 16 };

struct walk {
	struct sm_skim *skim;
	struct sm_record_window *window;
	struct sm_skimmed current;
	struct sm_intern keys;
	SM_VEC(size_t) run_of_key; /* counted from 1 */
	bool has_readings;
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

static struct sm_heap_entry place(const struct walk *walk, uint64_t time)
{
	uint64_t position = sm_chunk_position(&walk->current.chunk, walk->window->original);

	return (struct sm_heap_entry){ sm_stream_time(walk->skim->session->stream, time, position), position };
}

static struct sm_error *note_readings(struct walk *walk, const struct sm_perf_record *record)
{
	struct sm_skim *skim = walk->skim;
	struct sm_perf_sample sample;
	uint32_t id;

	if (!sm_perf_sample(&skim->session->file->header, record, &sample) || !sample.readings.count)
		return NULL;

	struct sm_counter_key key = sm_counter_key(&skim->session->file->header, &sample);
	struct sm_placed placed = { walk->window->original, place(walk, sample.stamp.time).time };
	struct sm_counter_run run = sm_counter_run_of(key, &sample, placed);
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

	if (record->type == PERF_RECORD_READ)
		return sm_vec_push(&skim->totals, original);
	if (record->type != SM_RECORD_CALLCHAIN_DEFERRED && !sm_is_sideband(record->type))
		return NULL;
	sm_perf_stamp(&skim->session->file->header, record, &stamp);
	if (record->type == SM_RECORD_CALLCHAIN_DEFERRED)
		return sm_vec_push(&skim->deferred,
				   (struct sm_map_entry){ sm_hash_pair(sm_cursor_u64(&cur), (uint32_t)stamp.tid),
							  (uintptr_t)original });

	struct sm_heap_entry entry = place(walk, stamp.time);
	SM_TRY_ALLOC(entry.item = sm_arena_copy(&skim->copies, record->start, (size_t)(cur.end - record->start)));
	return sm_vec_push(&skim->sideband, entry);
}

static struct sm_error *take_chunk(struct walk *walk)
{
	struct sm_skim *skim = walk->skim;
	const struct sm_cursor *rest = &walk->window->rest;
	const uint8_t *limit = rest->at + SM_MIN((size_t)(skim->stop - rest->at), CHUNK_SIZE);
	struct sm_chunk *chunk = &walk->current.chunk;
	bool may_need_order = skim->session->needs_order || walk->has_readings;

	walk->current =
		(struct sm_skimmed){ { *rest, skim->position, may_need_order ? UINT64_MAX : 0 }, skim->runs.count };
	for (struct sm_perf_record record; rest->at < limit && sm_record_window_next(walk->window, &record);) {
		if (may_need_order && record.type < SM_RECORD_HEADER_ATTR)
			chunk->earliest = SM_MIN(chunk->earliest,
						 place(walk, sm_perf_time(&skim->session->file->header, &record)).time);
		if (record.type != PERF_RECORD_SAMPLE)
			SM_TRY(note_record(walk, &record));
		else if (walk->has_readings)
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

	sm_vec_each (event, &skim->session->file->header.events)
		walk.has_readings |= !!(event->attr.sample_type & PERF_SAMPLE_READ);
	SM_TRY_ALLOC(walk.window = sm_record_window_new(skim->session->reading->input, !walk.has_readings));
	sm_record_window_start(walk.window, skim->rest);
	while (walk.window->rest.at < skim->stop && !walk.window->rest.failed)
		SM_TRY(take_chunk(&walk));
	skim->rest = walk.window->rest;
	return NULL;
}

void sm_skim_clear(struct sm_skim *skim)
{
	sm_vec_clear(&skim->chunks);
	sm_vec_clear(&skim->runs);
	sm_vec_clear(&skim->sideband);
	sm_arena_clear(&skim->copies);
	sm_vec_clear(&skim->deferred);
	sm_vec_clear(&skim->totals);
}
