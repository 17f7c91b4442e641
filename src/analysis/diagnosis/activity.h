/* What a stack was doing for the user's function that it belongs to. */
#pragma once

#include "analysis/overview/roles.h"
#include "analysis/selection.h"
#include "base/hash.h"

/** On a CPU, a later one wins over an earlier one: a page fault inside malloc() is a page fault. */
enum sm_activity {
	SM_IN_CODE, /* the function's own, or a library's */
	SM_IN_KERNEL,
	SM_IN_ALLOCATOR,
	SM_IN_LOCKS, /* running or waiting */
	SM_IN_FAULTS,
	SM_IN_WAIT,
	SM_IN_QUEUE,	 /* ready, with no CPU */
	SM_IN_UNSAMPLED, /* counted in threads that ended before their next sample */
	SM_LEFT_OUT,	 /* by a pattern */
};

struct sm_doing {
	sm_string_id function; /* 0 if the stack is unknown */
	sm_frame_id frame;     /* the function's, which has the line */
	enum sm_activity activity;
	enum sm_wait_cause cause; /* of SM_IN_WAIT */
	bool is_contended;	  /* a lock made it wait or spin, or wake another thread */
};

/** Remembers each node's. Only `profile` and `patterns` need setting. */
struct sm_activities {
	const struct sm_profile *profile;
	const struct sm_view_opts *patterns;
	struct sm_selection selection;
	uint8_t *roles;
	struct sm_map places; /* in `known`, by node and counted from 1 */
	SM_VEC(struct sm_doing) known;
};

struct sm_error *sm_activity_of(struct sm_activities *activities, const struct sm_cell *cell, struct sm_doing *doing);

void sm_activities_clear(struct sm_activities *activities);
