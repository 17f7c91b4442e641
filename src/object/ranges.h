/* An index of address ranges that may nest and overlap. Add them all, finish, then look up. */
#pragma once

#include "base/intern.h"

struct sm_range {
	uint64_t start;
	uint32_t size;
	uint32_t value;
};

/** A zeroed index is empty. */
struct sm_ranges {
	SM_VEC(struct sm_range) list;
	uint32_t *outer; /* for each range, the nearest earlier one that ends after it, or SM_NONE */
	/* Shortens searches: addresses are cut into equal stretches, and this many ranges start before each. */
	uint32_t *starting_before;
	size_t stretches;
	unsigned stretch_bits;
};

/** Sizes are cut at 4 GiB. */
static inline struct sm_error *sm_ranges_add(struct sm_ranges *ranges, uint64_t start, uint64_t size, uint32_t value)
{
	size = SM_MIN(size, UINT64_MAX - start);
	return sm_vec_push(&ranges->list, (struct sm_range){ start, (uint32_t)SM_MIN(size, UINT32_MAX), value });
}

/** Orders the list by start; equal ones stay in the order they were added. Sizes may still change afterwards. */
struct sm_error *sm_ranges_sort(struct sm_ranges *ranges);

/** Sorts if need be, and builds the index. */
struct sm_error *sm_ranges_finish(struct sm_ranges *ranges);

/** The last range in the list that holds @address, which is the innermost, or NULL. */
const struct sm_range *sm_ranges_find(const struct sm_ranges *ranges, uint64_t address);

/** The next range that holds @address, going back from @found, or NULL. */
const struct sm_range *sm_ranges_next(const struct sm_ranges *ranges, const struct sm_range *found, uint64_t address);

void sm_ranges_clear(struct sm_ranges *ranges);
