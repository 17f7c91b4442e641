/* A profile as a pprof message, not yet compressed. */
#pragma once

#include "model/profile.h"

/** Takes the message piece by piece. */
struct sm_pprof_sink {
	struct sm_error *(*add)(void *context, const void *bytes, size_t size);
	void *context;
};

/** Sorts the cells and moves of @profile, whose cells give their block as their slice. */
struct sm_error *sm_pprof_encode(struct sm_profile *profile, uint32_t default_event, struct sm_pprof_sink sink);
