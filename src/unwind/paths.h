/* Follows the paths through machine code without running it, and keeps track of where values go. */
#pragma once

#include "unwind/text.h"

enum { SM_MOST_LOADS = 2, SM_MOST_SLOTS = 24 };

/** A value is its root plus offsets[0]; then, for each load, the word at that address plus the next offset. */
struct sm_value {
	uint16_t
		root; /* 0: unknown. A register's number plus 1: what that held at the start. Higher: made on the way */
	uint8_t loads;
	bool is_on_first_stack; /* it points into the stack that was in use at the start */
	int32_t offsets[SM_MOST_LOADS + 1];
};

struct sm_slot {
	struct sm_value address, value;
};

struct sm_path {
	uint64_t address;
	unsigned calls, slot_count;
	struct sm_value registers[SM_REGISTER_COUNT]; /* when it leaves the function, pc is the return address */
	struct sm_value target;			      /* of the computed jump that it ends in */
	struct sm_slot slots[SM_MOST_SLOTS];	      /* what it has stored */
};

/** What a search met. The paths are NULL if there is none, and valid until the next search. */
struct sm_paths {
	const struct sm_path *found;
	const struct sm_path *jump; /* one that ends in a computed jump: a switch or a tail call */
	bool has_tail_call;	    /* some path leaves for unknown code with the stack as it was at the start */
	bool gave_up;
};

/** One per thread. */
struct sm_explorer;

struct sm_error *sm_explorer_new(const struct sm_architecture *architecture, struct sm_decoder *decoder,
				 struct sm_explorer **out);

/** A place in a function. */
struct sm_pc {
	uint64_t address;
	bool is_return; /* it waits for the call that ends there */
};

/** Finds the way out of the function that passes the fewest calls. */
struct sm_paths sm_explore_to_return(struct sm_explorer *explorer, const struct sm_text *text, struct sm_pc from);

/** Finds a way from the start of a function to @goal, through jumps but not into calls. */
struct sm_paths sm_explore_from_start(struct sm_explorer *explorer, const struct sm_text *text, uint64_t start,
				      struct sm_pc goal);

static inline struct sm_value sm_value_at_start(unsigned number)
{
	return (struct sm_value){ .root = (uint16_t)(number + 1) };
}

/** Whether the two differ by a constant, which is then *@distance: @a minus @b. */
bool sm_value_distance(struct sm_value a, struct sm_value b, int64_t *distance);

static inline bool sm_value_equal(struct sm_value a, struct sm_value b)
{
	int64_t distance;

	return sm_value_distance(a, b, &distance) && !distance;
}

struct sm_value sm_value_plus(struct sm_value value, int64_t offset);

/** The word that was at @address at the start. */
struct sm_value sm_value_load(struct sm_value address);

void sm_explorer_free(struct sm_explorer *explorer);
