/* Looks over a loaded profile for what makes its numbers or its stacks doubtful. */
#pragma once

#include "import/options.h"

/** Adds warnings to @profile. @filtered_out samples were dropped by the filter in @opts. */
struct sm_error *sm_quality_check(struct sm_profile *profile, const struct sm_load_opts *opts, uint64_t filtered_out);
