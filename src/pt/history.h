/* One thread's recent branches and its call stack, which can be read as they were some branches ago. */
#pragma once

#include "base/vec.h"
#include "pt/edge.h"

/** How many branches may lie between an event and its sample. */
#define SM_PT_MAX_LATENESS 1024

struct sm_pt_step {
	uint64_t start, from, to;
	uint64_t overwritten; /* the stack's slot at `depth`, if `pushed` */
	uint32_t depth;	      /* before the step */
	uint8_t kind, flags, size;
	bool pushed;
};

/** A zeroed one is empty; call sm_pt_history_reserve() before adding to it. */
struct sm_pt_history {
	struct sm_pt_step *ring;
	uint64_t mask;
	uint64_t steps;		 /* since the last gap */
	uint64_t first_undoable; /* the stack before this step cannot be had back */
	SM_VEC(uint64_t) stack;	 /* return addresses; slots past `count` are kept for undoing */
	SM_VEC(uint64_t) hashes; /* of the stack up to each depth, as far as they are known */
	SM_VEC(uint64_t) before_transaction;
	bool saw_transaction_begin;
};

/** Makes room for branch stacks of @branches entries. */
struct sm_error *sm_pt_history_reserve(struct sm_pt_history *history, size_t branches);

/** None of @edges is a gap. */
struct sm_error *sm_pt_history_add(struct sm_pt_history *history, const struct sm_pt_edge *edges, size_t count);

/** After a gap. */
void sm_pt_history_forget(struct sm_pt_history *history);

/** After an exec. */
void sm_pt_history_forget_calls(struct sm_pt_history *history);

/** Finds how many steps @ago the thread was about to run @ip. False if it has not been there lately. */
bool sm_pt_history_find(const struct sm_pt_history *history, uint64_t ip, size_t *ago);

/** Where the thread will go on once it is back in the trace, or 0 if it is not known to be outside. */
uint64_t sm_pt_history_exit(const struct sm_pt_history *history);

/** Fills @words as in a sample's branch stack, newest first, and returns the number of branches. */
size_t sm_pt_history_branches(const struct sm_pt_history *history, size_t ago, uint64_t *words, size_t max);

/** Return addresses, newest first. */
size_t sm_pt_history_callers(struct sm_pt_history *history, size_t ago, uint64_t *addresses, size_t max);

/** Equal stacks have equal hashes. */
struct sm_error *sm_pt_history_hash(struct sm_pt_history *history, uint64_t *hash);

void sm_pt_history_clear(struct sm_pt_history *history);
