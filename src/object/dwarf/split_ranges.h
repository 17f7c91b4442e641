/* The addresses of the entries of a split unit. */
#pragma once

#include "object/dwarf/split.h"

/** A walk over the address ranges of an entry. */
struct sm_split_ranges {
	const struct sm_split_unit *unit;
	struct sm_cursor list;
	uint64_t base, start, end;
	bool has_single; /* `start` and `end` are the only range, and yet to be given */
};

struct sm_split_ranges sm_split_ranges_of(const struct sm_split_unit *unit, Dwarf_Die *die);

/** Sets `start` and `end`. At the end it returns false, and `list` has failed if it is damaged. */
bool sm_split_ranges_next(struct sm_split_ranges *ranges);
