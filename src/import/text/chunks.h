/* Streams a text through several threads: chunks are parsed side by side, then committed in the input's order. */
#pragma once

#include "import/reader.h"
#include "import/text/slice.h"

/** A chunk holds whole samples, so this is also the limit on the text of one. */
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
	/**
	 * The last place in @text where a new chunk could begin, or the start of @text if there is none. @text begins
	 * with a whole line. If it @is_tail, it is only the end of a longer text.
	 */
	const char *(*split)(void *context, struct sm_slice text, bool is_tail);
	/** On any worker. An error gets the number of the line that follows those counted in `chunk->lines`. */
	struct sm_error *(*parse)(void *context, unsigned worker, struct sm_text_chunk *chunk);
	/** Takes in what was parsed into @slot. Called for one chunk at a time, in order, while its text is valid. */
	struct sm_error *(*commit)(void *context, unsigned slot);
};

/** Runs @job on all of the input, and sets *@lines to the number of its lines. */
struct sm_error *sm_read_chunks(struct sm_reading *reading, const struct sm_text_chunk_job *job, uint64_t *lines);
