/* A perf.data as a source for the stream. After one quick pass, maps and threads are known and samples are in chunks.
 */
#pragma once

#include "import/reader.h"
#include "perfdata/file.h"
#include "perfdata/notes.h"
#include "pt/trace.h"
#include "stream/stream.h"

/** A run of records that one thread can take on its own. */
struct sm_chunk {
	struct sm_cursor records;
	uint64_t position; /* of its first record, among the bytes of all segments */
	uint64_t earliest; /* none of its records is earlier, by sm_stream_time() */
	size_t first_seed, seed_count;
};

/** A record, and its sm_stream_time(). */
struct sm_placed {
	const uint8_t *start;
	uint64_t time;
};

/** What one thread counted of one of the file's events beyond its samples. */
struct sm_remainder {
	uint32_t event;
	int32_t pid, tid;
	bool in_kernel;
	uint64_t value;
	uint64_t first_time, last_time; /* at which the thread was seen */
};

struct sm_session {
	struct sm_reading *reading;
	struct sm_perf_file *file;
	struct sm_stream *stream;
	struct sm_trace *trace; /* NULL if there is none to decode */

	SM_VEC(struct sm_chunk) chunks;
	/* For each chunk, the last earlier sample of every counter group in it: what its first deltas start from. */
	SM_VEC(struct sm_placed) seeds;
	bool needs_order; /* chunks cannot be taken alone: samples are wanted in order, or a counter's are not */
	SM_VEC(uint32_t) columns; /* the profile's event for each of the file's, or SM_NONE */
	SM_VEC(struct sm_remainder) remainders;
	SM_VEC(const uint8_t *) notes; /* the records of perfdata/notes.h */
	struct sm_run_note run;	       /* with no `target`, only the life of what seems to be the command */
};

static inline uint64_t sm_chunk_position(const struct sm_chunk *chunk, const uint8_t *record)
{
	return chunk->position + (uint64_t)(record - chunk->records.at);
}
