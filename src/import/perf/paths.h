/* Finds the tree's node for each sample. One per thread. */
#pragma once

#include "import/perf/stack.h"

struct sm_paths;

/** Whose sample it is. */
struct sm_owner {
	uint32_t task;
	sm_node_id root;
	bool is_kept; /* by the filter; if not, the rest is unset */
};

/** @profile_lock guards the profile's strings, frames and tasks. */
struct sm_error *sm_paths_new(struct sm_session *session, pthread_mutex_t *profile_lock, struct sm_paths **out);

struct sm_error *sm_paths_owner(struct sm_paths *paths, const struct sm_perf_sample *sample, uint64_t moment,
				struct sm_owner *owner);

/** *@end says how the stack's unwinding ended. */
struct sm_error *sm_paths_node(struct sm_paths *paths, const struct sm_perf_sample *sample, uint64_t moment,
			       sm_node_id root, sm_node_id *node, enum sm_unwind_end *end);

void sm_paths_free(struct sm_paths *paths);
