/* A profile as a pprof message, not yet compressed. */
#pragma once

#include "model/profile.h"

/** Takes the message piece by piece. */
struct sm_pprof_sink {
	struct sm_error *(*add)(void *context, const void *bytes, size_t size);
	void *context;
};

/** Each cell's `slice` must hold its block of time. Merges and reorders the transitions of @profile. */
struct sm_error *sm_pprof_encode(struct sm_profile *profile, uint32_t default_event, struct sm_pprof_sink sink);
