/* The string table of a self-profile. */
#pragma once

#include "base/hash.h"
#include "import/selfprofile/container.h"

#define SM_MM_UNKNOWN "<unknown>"

/** Strings may expand, in all, to this many bytes plus SM_MM_EXPANSION_RATIO times the size of the file's streams. */
#define SM_MM_EXPANSION_FREE ((uint64_t)64 << 20)
#define SM_MM_EXPANSION_RATIO 64

struct sm_mm_strings {
	unsigned id_size;
	SM_VEC(uint8_t) data;
	SM_VEC(uint32_t) dense; /* offsets by virtual id; 0 for none */
	struct sm_map sparse;	/* the same, for ids too large for `dense` */
	uint64_t budget;	/* bytes left to expand */
	bool some_missing;	/* a string that was asked for lies past the end of the data */
};

/** Clear @strings even if this fails. */
struct sm_error *sm_mm_strings_load(struct sm_mm_strings *strings, const struct sm_mm_container *container);

/** Where the text of @id starts, or 0 if it has none. Ids with one offset have one text. */
static inline uint64_t sm_mm_strings_offset(const struct sm_mm_strings *strings, uint64_t id)
{
	if (id >= SM_MM_FIRST_STRING)
		return id - SM_MM_FIRST_STRING;
	return id < strings->dense.count ? strings->dense.items[id] : sm_map_get(&strings->sparse, id, 0);
}

/** Sets @text to the string at @offset, with its references expanded; only up to any arguments if @label_only. */
struct sm_error *sm_mm_strings_text(struct sm_mm_strings *strings, uint64_t offset, bool label_only,
				    struct sm_buf *text);

void sm_mm_strings_clear(struct sm_mm_strings *strings);
