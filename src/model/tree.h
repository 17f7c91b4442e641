/*
 * The call tree. Several threads may add paths at once, with no lock; node numbers then vary, the shape does not.
 *
 * Most nodes are only children, so a new path is stored as one run of nodes. Only where a run branches off from another
 * does it take a lookup to find it.
 */
#pragma once

#include <stdatomic.h>

#include "base/intern.h"

typedef uint32_t sm_node_id;
typedef uint32_t sm_frame_id;

/** The nameless node above all stacks. A parent always has a lower number than its children. */
#define SM_ROOT ((sm_node_id)0)
#define SM_MAX_DEPTH 65536
#define SM_TREE_PAGE_BITS 20
#define SM_TREE_PAGES 1024

/** Where a node's children are. */
enum sm_offspring {
	SM_CHILD_FOLLOWS = 1, /* the next node is one */
	SM_CHILD_BRANCHES = 2,
};
#define SM_OFFSPRING_BITS 2

struct sm_node {
	_Atomic uint32_t family; /* the parent's number, above the sm_offspring bits */
	sm_frame_id frame;
};

struct sm_tree {
	void *_Atomic node_pages[SM_TREE_PAGES];
	void *_Atomic spill_pages[SM_TREE_PAGES];
	struct sm_tree_index *index;
	_Alignas(64) _Atomic uint32_t count; /* includes a few nodes that lost a race, under which no stack ends */
	_Atomic uint32_t spill_count;
};

struct sm_error *sm_tree_new(struct sm_tree **out);

static inline struct sm_node *sm_tree_node(const struct sm_tree *tree, sm_node_id id)
{
	struct sm_node *page = atomic_load_explicit(&tree->node_pages[id >> SM_TREE_PAGE_BITS], memory_order_relaxed);

	return page + id % (1U << SM_TREE_PAGE_BITS);
}

static inline sm_frame_id sm_tree_frame(const struct sm_tree *tree, sm_node_id id)
{
	return sm_tree_node(tree, id)->frame;
}

static inline sm_node_id sm_tree_parent(const struct sm_tree *tree, sm_node_id id)
{
	return atomic_load_explicit(&sm_tree_node(tree, id)->family, memory_order_relaxed) >> SM_OFFSPRING_BITS;
}

static inline unsigned sm_tree_offspring(const struct sm_tree *tree, sm_node_id id)
{
	return atomic_load_explicit(&sm_tree_node(tree, id)->family, memory_order_acquire) % (1U << SM_OFFSPRING_BITS);
}

/** Finds or adds the path of @count @frames, outermost first, below @from; @nodes receives the node of each. */
struct sm_error *sm_tree_descend(struct sm_tree *tree, sm_node_id from, const sm_frame_id *frames, size_t count,
				 sm_node_id *nodes);

static inline struct sm_error *sm_tree_child(struct sm_tree *tree, sm_node_id parent, sm_frame_id frame,
					     sm_node_id *child)
{
	return sm_tree_descend(tree, parent, &frame, 1, child);
}

/** Releases what it takes to find or add paths, which must not be done afterwards. */
void sm_tree_seal(struct sm_tree *tree);

struct sm_branch_link {
	sm_node_id child;
	uint32_t next;
};

/** For each node of a finished tree, a list of the children that branch off. Place 0 ends a list. */
struct sm_branch_lists {
	uint32_t *first; /* by node: a place in `links` */
	SM_VEC(struct sm_branch_link) links;
};

struct sm_error *sm_tree_list_branches(const struct sm_tree *tree, struct sm_branch_lists *lists);
void sm_branch_lists_clear(struct sm_branch_lists *lists);

void sm_tree_free(struct sm_tree *tree);
SM_DEFINE_AUTO(sm_tree)
