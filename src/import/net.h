/* Values that may be negative, as in the difference of two profiles. A profile itself holds none. */
#pragma once

#include "base/hash.h"
#include "import/reader.h"

struct sm_net_cell {
	struct sm_cell cell; /* the first of its node and event */
	int64_t sum;
};

struct sm_net {
	struct sm_map places; /* by node and event */
	SM_VEC(struct sm_net_cell) cells;
};

/** Adds @value, in place of the cell's own, to the sum of its stack. */
struct sm_error *sm_net_add(struct sm_net *net, struct sm_cell cell, int64_t value);

/**
 * Moves the sums into @tally. An event in which some stack is negative becomes two, with a warning: it is renamed with
 * SM_INCREASE and keeps the stacks that rose, and a new one with SM_DECREASE takes those that fell.
 */
struct sm_error *sm_net_settle(const struct sm_net *net, struct sm_reading *reading, struct sm_tally *tally);

void sm_net_clear(struct sm_net *net);
