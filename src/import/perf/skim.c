#include "import/perf/skim.h"

#include "base/file.h"

/* Releasing a chunk interrupts the other threads, so chunks grow with the file. */
enum { SMALL_CHUNK = 1 << 20, LARGE_CHUNK = 3 << 20, LARGE_FILE = 16 << 20, CONVINCING_RUN = 16 };

const uint8_t *sm_chunk_limit(const struct sm_cursor *records, uint64_t done)
{
	return records->at + SM_MIN(sm_cursor_left(records), done < LARGE_FILE ? SMALL_CHUNK : LARGE_CHUNK);
}

const uint8_t *sm_guess_middle(struct sm_cursor records)
{
	if (sm_cursor_left(&records) < 2 * LARGE_FILE)
		return NULL;
	records.at += sm_cursor_left(&records) / 16 * 8;
	for (const uint8_t *limit = records.at + 2 * UINT16_MAX; records.at < limit; records.at += 8) {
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

struct sm_error *sm_skim_run(struct sm_skim *skim)
{
	struct sm_cursor *rest = &skim->rest;
	struct sm_perf_record record;

	for (const uint8_t *before = rest->at; sm_cursor_left(rest) && !rest->failed;) {
		struct sm_skimmed chunk = { *rest, skim->notable.count };

		for (const uint8_t *limit = sm_chunk_limit(rest, LARGE_FILE);
		     rest->at < limit && sm_perf_next_record(rest, &record);) {
			sm_fetch_headers(&record, rest);
			if (record.type < SM_RECORD_HEADER_ATTR && record.type != PERF_RECORD_SAMPLE)
				SM_TRY(sm_vec_push(&skim->notable, record.start));
		}
		chunk.records.end = rest->at;
		chunk.notable_count = skim->notable.count - chunk.first_notable;
		SM_TRY(sm_vec_push(&skim->chunks, chunk));
		sm_mapped_release(before, rest->at);
		before = chunk.records.at;
	}
	return NULL;
}

void sm_skim_clear(struct sm_skim *skim)
{
	sm_vec_clear(&skim->chunks);
	sm_vec_clear(&skim->notable);
}
