/* Adds up samples by node, task, event and slice of time. One per thread; the profile adopts them at the end. */
#pragma once

#include "base/vec.h"
#include "model/tree.h"

/** A run is cut into more than half this many equal blocks of time, and no more than this. Intervals compare them. */
#define SM_MAX_BLOCKS 48
/** Slices in a block, when a timeline is wanted: the most, and what very many samples leave. Else a slice is a block.
 */
#define SM_FINEST_SLICES 1024
#define SM_FINE_SLICES 4
/** Each doubling of the samples past this makes slices four times as wide, to bound the number of cells. */
#define SM_FINEST_SAMPLES (1 << 19)

/** What stacks that end in one node weighed. A profile may hold several cells with one key. */
struct sm_cell {
	sm_node_id node;
	uint32_t task;
	uint32_t event;
	uint32_t slice;
	uint64_t samples, value;
};

/** How often a leader's sample in one stack came right after one in another. It measures smear. */
struct sm_transition {
	sm_node_id node, from_node;
	uint32_t task, from_task;
	uint64_t group; /* as in sm_event */
	uint64_t count;
};

/** These add up the items that share a key, and lower *@count. */
struct sm_error *sm_cells_merge_repeats(struct sm_cell *cells, size_t *count);
struct sm_error *sm_transitions_merge_repeats(struct sm_transition *transitions, size_t *count);

struct sm_tally_recent {
	uint32_t check, place;
};

struct sm_tally_index {
	struct sm_tally_recent *recent;
	size_t sifted; /* how many were compared with the recent ones */
	size_t merged; /* how many were left by the last merging */
};

/** Slices widen as the run grows, and the result does not depend on the samples' order. */
struct sm_tally {
	bool fine;
	bool timed;
	uint64_t first_time, last_time;
	uint64_t timed_samples;
	unsigned block_shift, slice_shift; /* they last 2 to the power of this many nanoseconds */
	SM_VEC(struct sm_cell) cells;
	SM_VEC(struct sm_transition) transitions;
	struct sm_tally_index cell_index, transition_index;
};

/** An empty tally. One for a timeline has several slices in a block. */
static inline struct sm_tally sm_tally_empty(bool for_timeline)
{
	return (struct sm_tally){ .fine = for_timeline };
}

/** Widens the time span. Optional, but saves regrouping when the span is known early. */
struct sm_error *sm_tally_cover(struct sm_tally *tally, uint64_t first_time, uint64_t last_time);

/** Adds @cell, whose slice is taken from @time in nanoseconds. */
struct sm_error *sm_tally_add_at(struct sm_tally *tally, struct sm_cell cell, uint64_t time);

/** Adds @cell with its slice as it is: 0 for an input with no time, or one that was stored. */
struct sm_error *sm_tally_add(struct sm_tally *tally, struct sm_cell cell);

struct sm_error *sm_tally_add_transition(struct sm_tally *tally, struct sm_transition transition);

/** Merges the repeats among the latest additions, which wait for a batch to fill. */
struct sm_error *sm_tally_flush(struct sm_tally *tally);

static inline uint64_t sm_tally_slice_ns(const struct sm_tally *tally)
{
	return (uint64_t)1 << tally->slice_shift;
}

/** Renumbers the slices from 0, which starts at the returned time. Nothing may be added afterwards. */
uint64_t sm_tally_settle(struct sm_tally *tally);

void sm_tally_clear(struct sm_tally *tally);
