/* The few functions of the user's own that hold most of some amount, each with its usual callee and callers. */
#pragma once

#include "analysis/overview/roles.h"
#include "analysis/view.h"
#include "base/hash.h"

enum { SM_MOST_PLACES = 16, SM_MOST_CALLERS = 10 };

/** A function, and the share of a place's amount that goes through it. */
struct sm_link {
	sm_string_id name;
	double share;
};

struct sm_place {
	sm_string_id function; /* 0 if the stack is unknown */
	enum sm_wait_cause cause;
	double amount;
	double error;	  /* of waiting: the standard one */
	bool has_callees; /* it includes functions of the user's that are too small for a place of their own */
	bool is_script;
	struct sm_link via;			 /* its name is 0 if there is no usual one */
	struct sm_link callers[SM_MOST_CALLERS]; /* innermost first */
	size_t caller_count;
	sm_string_id in_program; /* where the function is an installed library's, the program's usual caller; or 0 */
};
typedef SM_VEC(struct sm_place) sm_hot_places;

struct sm_sampled_stack;

struct sm_offered_stack {
	sm_node_id node;
	uint32_t hash;
	uint64_t weight;
};

/** Some stacks of a profile, chosen by weight and whatever the order of its cells. A zeroed value is empty. */
struct sm_stack_sample {
	SM_VEC(struct sm_offered_stack) offered;
	SM_VEC(struct sm_sampled_stack) stacks;
	SM_VEC(sm_string_id) functions;
};

/** A hash of the names on the path to each node. Free it with free(). */
struct sm_error *sm_hash_paths(const struct sm_profile *profile, uint32_t **hashes);

struct sm_error *sm_stack_sample_add(struct sm_stack_sample *sample, sm_node_id node, uint32_t hash, uint64_t weight);

/** Keeps a few thousand, and reads their functions. */
struct sm_error *sm_stack_sample_draw(struct sm_stack_sample *sample, const struct sm_profile *profile,
				      const uint8_t *roles);

/**
 * Marks the functions that get a place, in @is_chosen, by their names' strings. If no few hold much themselves, it sets
 * *@rolls_up: a stack then belongs to its innermost chosen function, and otherwise only to its innermost one.
 * @places gets the largest, with rough amounts.
 */
struct sm_error *sm_hot_places_choose(const struct sm_stack_sample *sample, const struct sm_profile *profile,
				      bool *is_chosen, bool *rolls_up, sm_hot_places *places);

/** Fills in the callee and callers of @place. With @is_chosen, as in sm_hot_places_choose() when it rolls up. */
struct sm_error *sm_place_describe(const struct sm_stack_sample *sample, const struct sm_profile *profile,
				   const bool *is_chosen, struct sm_place *place);

/** Largest first. */
void sm_hot_places_sort(sm_hot_places *places, const struct sm_profile *profile);

void sm_stack_sample_clear(struct sm_stack_sample *sample);
