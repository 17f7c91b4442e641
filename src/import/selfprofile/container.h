/* Splits a .mm_profdata file into its three streams. */
#pragma once

#include "base/cursor.h"
#include "base/file.h"
#include "base/vec.h"
#include "region/format.h"

struct sm_mm_page {
	const uint8_t *bytes;
	uint64_t start; /* in the stream */
};

struct sm_mm_stream {
	SM_VEC(struct sm_mm_page) pages;
	uint64_t size; /* with its header; 0 if the stream is missing */
};

/** Borrows the file's bytes. */
struct sm_mm_container {
	unsigned id_size;
	struct sm_mm_stream streams[SM_MM_STREAMS];
	uint64_t cut_at; /* where a last, incomplete page starts, else 0 */
};

static inline uint64_t sm_mm_load_id(const uint8_t *at, unsigned id_size)
{
	return id_size == 4 ? sm_load32(at) : sm_load64(at);
}

/** Clear @container even if this fails. */
struct sm_error *sm_mm_container_parse(struct sm_mm_container *container, struct sm_mapped content);

/** How many whole records of @size bytes follow the stream's header. */
uint64_t sm_mm_stream_records(const struct sm_mm_stream *stream, size_t size);

/** Copies a range, which must lie in the stream, and drops the pages that start in it from resident memory. */
void sm_mm_stream_copy(const struct sm_mm_stream *stream, uint64_t from, size_t size, uint8_t *into);

void sm_mm_container_clear(struct sm_mm_container *container);
