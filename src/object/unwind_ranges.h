/* Where functions start and end, by their entries in .eh_frame, which stripping leaves. Any thread may look up. */
#pragma once

#include "object/frame_index.h"
#include "object/ranges.h"

/** A zeroed value has none. */
struct sm_unwind_ranges {
	struct sm_frame_index index;
	struct sm_ranges scanned; /* in place of an index, which static programs lack */
	uint8_t address_size;
};

/** Without an index, it reads all entries if it @may_scan, and else has no ranges. */
struct sm_error *sm_unwind_ranges_open(struct sm_unwind_ranges *ranges, const struct sm_elf *elf, bool may_scan);

size_t sm_unwind_ranges_count(const struct sm_unwind_ranges *ranges);

/** The range that holds @address. Its `value` is its number. */
bool sm_unwind_ranges_find(const struct sm_unwind_ranges *ranges, uint64_t address, struct sm_range *found);

/** The first start of a range that lies after @address, or UINT64_MAX. */
uint64_t sm_unwind_ranges_next(const struct sm_unwind_ranges *ranges, uint64_t address);

void sm_unwind_ranges_clear(struct sm_unwind_ranges *ranges);
