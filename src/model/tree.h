/* The call tree. Several threads may add paths at once, with no lock; node numbers then vary, the shape does not. */
#pragma once

#include <stdatomic.h>

#include "base/intern.h"

typedef uint32_t sm_node_id;
typedef uint32_t sm_frame_id;

/** The nameless node above all stacks. A parent always has a lower number than its children. */
#define SM_ROOT ((sm_node_id)0)
#define SM_MAX_DEPTH 65536
#define SM_TREE_PAGE_BITS 19
#define SM_TREE_PAGES 2048

/* Siblings form a digital search tree on their frames' hashes: no table to resize, and new paths lie together. */
struct sm_node {
	sm_node_id parent;
	sm_frame_id frame;
	_Atomic sm_node_id child;      /* 0: none */
	_Atomic sm_node_id sibling[2]; /* 0: none */
};

struct sm_tree {
	struct sm_node *_Atomic pages[SM_TREE_PAGES];
	_Alignas(64) _Atomic uint32_t count; /* includes a few nodes that lost a race and that nothing links to */
};

struct sm_error *sm_tree_new(struct sm_tree **out);

static inline struct sm_node *sm_tree_node(const struct sm_tree *tree, sm_node_id id)
{
	return atomic_load_explicit(&tree->pages[id >> SM_TREE_PAGE_BITS], memory_order_relaxed) +
	       (id & ((1U << SM_TREE_PAGE_BITS) - 1));
}

/** Finds or adds the path of @count @frames, outermost first, below @from; @nodes receives the node of each. */
struct sm_error *sm_tree_descend(struct sm_tree *tree, sm_node_id from, const sm_frame_id *frames, size_t count,
				 sm_node_id *nodes);

static inline struct sm_error *sm_tree_child(struct sm_tree *tree, sm_node_id parent, sm_frame_id frame,
					     sm_node_id *child)
{
	return sm_tree_descend(tree, parent, &frame, 1, child);
}

void sm_tree_free(struct sm_tree *tree);
SM_DEFINE_AUTO(sm_tree)
