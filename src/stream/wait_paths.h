/* Tells from a stack what its thread waited for, and puts a frame that says so into the path. */
#pragma once

#include "stream/stream.h"

/** One for each thread that adds to the tree. A zeroed value is empty. */
struct sm_wait_paths {
	struct sm_map known; /* by leaf and cause */
	SM_VEC(sm_frame_id) frames;
};

/**
 * Moves *@node, the leaf of a stack or the root of a thread whose stack is unknown, to the same path with the wait's
 * frame. @cause is what the source knows, or SM_WAIT_OTHER.
 */
struct sm_error *sm_wait_path(struct sm_wait_paths *paths, struct sm_stream *stream, enum sm_wait_cause cause,
			      sm_node_id *node);

void sm_wait_paths_clear(struct sm_wait_paths *paths);
