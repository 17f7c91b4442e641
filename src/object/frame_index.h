/* The entries of .eh_frame by address, as .eh_frame_hdr lists them. It allocates nothing, and any thread may read it.
 */
#pragma once

#include "base/cursor.h"
#include "object/elf_file.h"

/** Its `table` stays NULL if the file has none of the usual form. */
struct sm_frame_index {
	const uint8_t *table; /* sorted pairs of offsets from the header's start */
	uint32_t count;
	uint64_t header_address, frames_address;
	struct sm_cursor frames;
};

void sm_frame_index_open(const struct sm_elf *elf, struct sm_frame_index *index);

/** Where the code of an entry starts. */
uint64_t sm_frame_index_start(const struct sm_frame_index *index, size_t entry);

/** Where an entry lies in .eh_frame. */
uint64_t sm_frame_index_offset(const struct sm_frame_index *index, size_t entry);

/** The last entry whose code starts at or before @address. False if there is none. */
bool sm_frame_index_find(const struct sm_frame_index *index, uint64_t address, size_t *entry);

/** What follows the length of the entry at @offset in .eh_frame. */
static inline struct sm_cursor sm_frame_index_entry(const struct sm_frame_index *index, uint64_t offset)
{
	struct sm_cursor cur = index->frames;

	sm_cursor_take(&cur, offset);
	return sm_cursor_split(&cur, sm_cursor_u32(&cur));
}
