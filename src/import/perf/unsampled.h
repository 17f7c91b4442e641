/* What a recording's events counted beyond their samples. It becomes rows of its own, so that all add up to the count.
 */
#pragma once

#include "import/perf/paths.h"

/** Call it once the samples are in @tallies. It adds to the first. */
struct sm_error *sm_unsampled_add(struct sm_session *session, struct sm_paths *paths, struct sm_tally *const *tallies,
				  size_t count);
