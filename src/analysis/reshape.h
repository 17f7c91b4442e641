/* The tree that a view is laid out from: the profile's own, or one that was filtered, pruned or turned over. */
#pragma once

#include "analysis/labels.h"

struct sm_reshaped {
	const struct sm_tree *tree;
	const uint32_t *label_of_frame; /* NULL if the tree's frames are labels */
	struct sm_tree *own_tree;
	sm_node_id *of_node; /* by the profile's node, if it ends a stack; NULL if they are the same */
	sm_node_id *of_task; /* if rows are threads or CPUs */
};

struct sm_error *sm_reshape(const struct sm_view *view, const struct sm_view_opts *opts,
			    const struct sm_labelling *labelling, struct sm_reshaped *reshaped);

/** Where a stack of the profile ends in the reshaped tree; SM_NONE if it was left out. */
static inline sm_node_id sm_reshaped_node(const struct sm_reshaped *reshaped, sm_node_id node, uint32_t task)
{
	node = reshaped->of_node ? reshaped->of_node[node] : node;
	return reshaped->of_task && node != SM_NONE ? reshaped->of_task[task] : node;
}

void sm_reshaped_clear(struct sm_reshaped *reshaped);
