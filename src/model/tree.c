#include "model/tree.h"

#include "base/hash.h"
#include "base/memory.h"

/* The branches in one bucket form a digital search tree on their hashes, so there is no table to resize. */
struct branch {
	sm_node_id parent, child;
	sm_frame_id frame;
	_Atomic uint32_t below[2]; /* 0: none */
};

static struct branch *branch_at(const struct sm_tree *tree, uint32_t id)
{
	struct branch *page = atomic_load_explicit(&tree->branch_pages[id >> SM_TREE_PAGE_BITS], memory_order_relaxed);

	return page + id % (1U << SM_TREE_PAGE_BITS);
}

static struct sm_error *add_page(void *_Atomic *pages, uint32_t page, size_t item_size)
{
	size_t size = item_size << SM_TREE_PAGE_BITS;
	void *none = NULL;

	if (page >= SM_TREE_PAGES)
		return sm_error_new(SM_ERROR_LIMIT, "the call tree has over %u nodes",
				    SM_TREE_PAGES << SM_TREE_PAGE_BITS);

	char *items = sm_map_aligned(size);
	SM_TRY_ALLOC(items);

	/* A small tree should not pay for clearing a huge page. */
	size_t small = page ? 0 : SM_HUGE_PAGE;
	sm_prefer_huge_pages(items + small, size - small);
	if (!atomic_compare_exchange_strong(&pages[page], &none, items))
		munmap(items, size);
	return NULL;
}

static inline struct sm_error *make_room(void *_Atomic *pages, uint32_t id, size_t item_size)
{
	uint32_t page = id >> SM_TREE_PAGE_BITS;

	if (page < SM_TREE_PAGES && atomic_load_explicit(&pages[page], memory_order_acquire))
		return NULL;
	return add_page(pages, page, item_size);
}

struct sm_error *sm_tree_new(struct sm_tree **out)
{
	SM_AUTO(sm_tree) *tree = aligned_alloc(_Alignof(struct sm_tree), sizeof(*tree));

	SM_TRY_ALLOC(tree);
	memset(tree, 0, sizeof(*tree));
	SM_TRY_ALLOC(tree->buckets = sm_calloc_table(1U << SM_TREE_BUCKET_BITS, sizeof(*tree->buckets)));
	SM_TRY(make_room(tree->node_pages, SM_ROOT, sizeof(struct sm_node)));
	sm_tree_node(tree, SM_ROOT)->frame = SM_NONE;
	tree->count = tree->branch_count = 1;
	*out = SM_TAKE(tree);
	return NULL;
}

/* Returns the child of @parent with @frame that branches off, or 0 and the empty link where it belongs. */
static inline sm_node_id find_branch(const struct sm_tree *tree, sm_node_id parent, sm_frame_id frame,
				     _Atomic uint32_t **link)
{
	uint64_t bits = sm_hash_u64(sm_key(parent, frame));

	for (*link = &tree->buckets[bits >> (64 - SM_TREE_BUCKET_BITS)];; bits >>= 1) {
		uint32_t id = atomic_load_explicit(*link, memory_order_acquire);

		if (!id)
			return 0;

		struct branch *branch = branch_at(tree, id);
		if (branch->parent == parent && branch->frame == frame)
			return branch->child;
		*link = &branch->below[bits & 1];
	}
}

static inline bool is_followed_by(const struct sm_tree *tree, sm_node_id parent, unsigned offspring, sm_frame_id frame)
{
	return offspring & SM_CHILD_FOLLOWS && sm_tree_frame(tree, parent + 1) == frame;
}

/* Makes a run of nodes that no other thread can see yet. */
static struct sm_error *new_run(struct sm_tree *tree, sm_node_id parent, const sm_frame_id *frames, uint32_t count,
				sm_node_id *nodes)
{
	sm_node_id first = atomic_fetch_add_explicit(&tree->count, count, memory_order_relaxed);

	SM_TRY(make_room(tree->node_pages, first, sizeof(struct sm_node)));
	SM_TRY(make_room(tree->node_pages, first + count - 1, sizeof(struct sm_node)));
	for (uint32_t i = 0; i < count; parent = first + i++) {
		struct sm_node *node = sm_tree_node(tree, first + i);

		atomic_init(&node->family, parent << SM_OFFSPRING_BITS | (i + 1 < count ? SM_CHILD_FOLLOWS : 0));
		node->frame = frames[i];
		nodes[i] = first + i;
	}
	return NULL;
}

/* *@is_linked is false if another thread added the same child first. */
static struct sm_error *link_run(struct sm_tree *tree, sm_node_id parent, sm_node_id child, bool *is_linked)
{
	_Atomic uint32_t *family = &sm_tree_node(tree, parent)->family, *link;
	uint32_t childless = sm_tree_parent(tree, parent) << SM_OFFSPRING_BITS;
	sm_frame_id frame = sm_tree_frame(tree, child);

	*is_linked =
		child == parent + 1 && atomic_compare_exchange_strong(family, &childless, childless | SM_CHILD_FOLLOWS);
	if (*is_linked)
		return NULL;
	/* From here on no child can come to follow. */
	if (!(sm_tree_offspring(tree, parent) & SM_CHILD_BRANCHES))
		atomic_fetch_or(family, SM_CHILD_BRANCHES);
	if (is_followed_by(tree, parent, sm_tree_offspring(tree, parent), frame))
		return NULL;

	uint32_t id = atomic_fetch_add_explicit(&tree->branch_count, 1, memory_order_relaxed);
	SM_TRY(make_room(tree->branch_pages, id, sizeof(struct branch)));
	*branch_at(tree, id) = (struct branch){ parent, child, frame };
	while (!*is_linked && !find_branch(tree, parent, frame, &link))
		*is_linked = atomic_compare_exchange_strong(link, &(uint32_t){ 0 }, id);
	return NULL;
}

struct sm_error *sm_tree_descend(struct sm_tree *tree, sm_node_id from, const sm_frame_id *frames, size_t count,
				 sm_node_id *nodes)
{
	bool is_linked = false;

	for (size_t at = 0; at < count && !is_linked;) {
		unsigned offspring = sm_tree_offspring(tree, from);
		_Atomic uint32_t *unused;
		sm_node_id child;

		if (is_followed_by(tree, from, offspring, frames[at])) {
			nodes[at++] = ++from;
		} else if (offspring & SM_CHILD_BRANCHES && (child = find_branch(tree, from, frames[at], &unused))) {
			nodes[at++] = from = child;
		} else {
			SM_TRY(new_run(tree, from, frames + at, (uint32_t)(count - at), nodes + at));
			SM_TRY(link_run(tree, from, nodes[at], &is_linked));
		}
	}
	return NULL;
}

struct sm_error *sm_tree_list_branches(const struct sm_tree *tree, struct sm_branch_lists *lists)
{
	uint32_t count = tree->branch_count;

	SM_TRY_ALLOC(lists->first = sm_calloc_table(tree->count, sizeof(*lists->first)));
	SM_TRY_ALLOC(lists->links = sm_calloc_table(count, sizeof(*lists->links)));
	for (uint32_t id = 1; id < count; id++) {
		const struct branch *branch = branch_at(tree, id);

		lists->links[id] = (struct sm_branch_link){ branch->child, lists->first[branch->parent] };
		lists->first[branch->parent] = id;
	}
	return NULL;
}

void sm_branch_lists_clear(struct sm_branch_lists *lists)
{
	free(lists->first);
	free(lists->links);
}

void sm_tree_free(struct sm_tree *tree)
{
	if (!tree)
		return;
	for (size_t page = 0; page < SM_TREE_PAGES; page++) {
		if (tree->node_pages[page])
			munmap(tree->node_pages[page], sizeof(struct sm_node) << SM_TREE_PAGE_BITS);
		if (tree->branch_pages[page])
			munmap(tree->branch_pages[page], sizeof(struct branch) << SM_TREE_PAGE_BITS);
	}
	free((void *)tree->buckets);
	free(tree);
}
