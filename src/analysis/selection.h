/* Which stacks the `focus`, `ignore` and `callers` patterns of a view keep. */
#pragma once

#include "analysis/view.h"

enum sm_match { SM_FOCUSED = 1, SM_IGNORED = 2, SM_CALLEE = 4 };

/** A zeroed value keeps every stack. */
struct sm_selection {
	uint8_t *frame_matches; /* sm_match bits */
	uint8_t *path_matches;	/* by node: those of all frames down to it */
	uint8_t needed;
};

static inline bool sm_view_selects(const struct sm_view_opts *opts)
{
	return opts->focus.count || opts->ignore.count || opts->callers;
}

struct sm_error *sm_selection_make(const struct sm_profile *profile, const struct sm_view_opts *opts,
				   struct sm_selection *selection);

static inline bool sm_selection_admits(const struct sm_selection *selection, uint8_t matches)
{
	return (matches & (selection->needed | SM_IGNORED)) == selection->needed;
}

static inline bool sm_selection_keeps(const struct sm_selection *selection, sm_node_id node)
{
	return !selection->path_matches || sm_selection_admits(selection, selection->path_matches[node]);
}

static inline void sm_selection_clear(struct sm_selection *selection)
{
	free(selection->frame_matches);
	free(selection->path_matches);
}
