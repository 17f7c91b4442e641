/* Streams a text through several threads: chunks are parsed side by side, then committed in the input's order. */
#pragma once

#include "import/reader.h"
#include "import/text/slice.h"

/** The most text that may have to stay in one chunk. */
#define SM_MAX_CHUNK ((size_t)64 << 20)

/** Committing is serial, so more threads would only wait. */
#define SM_MAX_WORKERS 8
#define SM_SLOTS_OF_A_WORKER 3
#define SM_MAX_SLOTS (SM_MAX_WORKERS * SM_SLOTS_OF_A_WORKER)

struct sm_text_chunk {
	struct sm_slice text; /* parsing consumes it */
	uint64_t lines;	      /* parsing counts those that it has finished */
	unsigned slot;	      /* no other chunk has it until this one is committed */
	bool is_first;
};

struct sm_text_chunk_job {
	void *context;
	unsigned workers;
	/** The last place in @text, which starts with a line, where a chunk may start. @is_tail: unseen text precedes
	 * it. */
	const char *(*split)(void *context, struct sm_slice text, bool is_tail);
	/** An error is put at the line after those counted. */
	struct sm_error *(*parse)(void *context, unsigned worker, struct sm_text_chunk *chunk);
	/** One at a time, on any worker, while the chunk's text is still there. */
	struct sm_error *(*commit)(void *context, unsigned slot);
};

/** Sets *@lines to how many there were. */
struct sm_error *sm_read_chunks(struct sm_reading *reading, const struct sm_text_chunk_job *job, uint64_t *lines);
