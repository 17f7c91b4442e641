/* The letters of --itrace: what to make of a trace. */
#pragma once

#include "base/error.h"

#define SM_ITRACE_MAX_STACK 1024

enum sm_itrace_unit {
	SM_ITRACE_INSTRUCTIONS,
	SM_ITRACE_TICKS,
	SM_ITRACE_NANOSECONDS,
};

struct sm_itrace {
	bool instructions; /* i */
	uint64_t period;   /* at least 1 */
	enum sm_itrace_unit unit;
	bool branches, calls, returns; /* b, c, r; the last two narrow the first */
	bool errors;		       /* e */
	char of_spe[6];		       /* those of f, m, t, a and M that were given */
	uint64_t skip;		       /* s: synthesized samples to leave out at the start */
	/* Sizes of the stacks, or 0 for none. */
	unsigned made_chain, made_branches;		/* g, l: on synthesized samples */
	unsigned added_chain, added_branches;		/* G, L: on recorded samples */
	bool made_chain_is_sized, added_chain_is_sized; /* the letter came with a number */
};

struct sm_error *sm_itrace_parse(const char *letters, struct sm_itrace *out);

/** Whether `report` should open the branch view: the letters ask for branch stacks and no call chains. NULL is fine. */
bool sm_itrace_wants_branch_view(const char *letters);
