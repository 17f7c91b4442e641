#include "model/tree.h"

#include "base/hash.h"
#include "base/memory.h"

enum { SLOTS = SM_PIECE(1 << 18), SPILL_BUCKETS = SM_PIECE(1 << 15) };

/*
 * Finds the children that branch off, and never needs resizing. The first to hash to a slot keeps it. The others spill
 * into buckets, which are digital search trees on their hashes.
 */
struct sm_tree_index {
	_Atomic sm_node_id slots[SLOTS];
	_Atomic uint32_t buckets[SPILL_BUCKETS];
};

struct spill {
	sm_node_id parent, child;
	sm_frame_id frame;
	_Atomic uint32_t below[2]; /* 0: none */
};

static struct spill *spill_at(const struct sm_tree *tree, uint32_t id)
{
	struct spill *page = atomic_load_explicit(&tree->spill_pages[id >> SM_TREE_PAGE_BITS], memory_order_relaxed);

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
	SM_TRY_ALLOC(tree->index = sm_calloc_table(1, sizeof(*tree->index)));
	SM_TRY(make_room(tree->node_pages, SM_ROOT, sizeof(struct sm_node)));
	sm_tree_node(tree, SM_ROOT)->frame = SM_NONE;
	tree->count = tree->spill_count = 1;
	*out = SM_TAKE(tree);
	return NULL;
}

static inline uint64_t hash_of(sm_node_id parent, sm_frame_id frame)
{
	return sm_hash_u64(sm_key(parent, frame));
}

/* Returns the spilled child of @parent with @frame, or 0 and the empty link where it belongs. */
static sm_node_id find_spilled(const struct sm_tree *tree, sm_node_id parent, sm_frame_id frame,
			       _Atomic uint32_t **link)
{
	uint64_t bits = hash_of(parent, frame);

	for (*link = &tree->index->buckets[bits % SPILL_BUCKETS];; bits <<= 1) {
		uint32_t id = atomic_load_explicit(*link, memory_order_acquire);

		if (!id)
			return 0;

		struct spill *spill = spill_at(tree, id);
		if (spill->parent == parent && spill->frame == frame)
			return spill->child;
		*link = &spill->below[bits >> 63];
	}
}

static inline bool is_child(const struct sm_tree *tree, sm_node_id node, sm_node_id parent, sm_frame_id frame)
{
	return sm_tree_parent(tree, node) == parent && sm_tree_frame(tree, node) == frame;
}

static inline sm_node_id find_branch(const struct sm_tree *tree, sm_node_id parent, sm_frame_id frame)
{
	sm_node_id first =
		atomic_load_explicit(&tree->index->slots[hash_of(parent, frame) % SLOTS], memory_order_acquire);
	_Atomic uint32_t *unused;

	return !first || is_child(tree, first, parent, frame) ? first : find_spilled(tree, parent, frame, &unused);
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

	sm_node_id first = 0;
	*is_linked = atomic_compare_exchange_strong(&tree->index->slots[hash_of(parent, frame) % SLOTS], &first, child);
	if (*is_linked || is_child(tree, first, parent, frame))
		return NULL;

	uint32_t id = atomic_fetch_add_explicit(&tree->spill_count, 1, memory_order_relaxed);
	SM_TRY(make_room(tree->spill_pages, id, sizeof(struct spill)));
	*spill_at(tree, id) = (struct spill){ parent, child, frame };
	while (!*is_linked && !find_spilled(tree, parent, frame, &link))
		*is_linked = atomic_compare_exchange_strong(link, &(uint32_t){ 0 }, id);
	return NULL;
}

struct sm_error *sm_tree_descend(struct sm_tree *tree, sm_node_id from, const sm_frame_id *frames, size_t count,
				 sm_node_id *nodes)
{
	bool is_linked = false;

	for (size_t at = 0; at < count && !is_linked;) {
		unsigned offspring = sm_tree_offspring(tree, from);
		sm_node_id child;

		if (is_followed_by(tree, from, offspring, frames[at])) {
			nodes[at++] = ++from;
		} else if (offspring & SM_CHILD_BRANCHES && (child = find_branch(tree, from, frames[at]))) {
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
	uint32_t count = tree->count;

	SM_TRY_ALLOC(lists->first = sm_calloc_table(count, sizeof(*lists->first)));
	SM_TRY(sm_vec_resize(&lists->links, 1));
	for (sm_node_id id = 1; id < count; id++) {
		sm_node_id parent = sm_tree_parent(tree, id);

		if (parent + 1 == id && sm_tree_offspring(tree, parent) & SM_CHILD_FOLLOWS)
			continue;
		SM_TRY(sm_vec_push(&lists->links, (struct sm_branch_link){ id, lists->first[parent] }));
		lists->first[parent] = (uint32_t)lists->links.count - 1;
	}
	return NULL;
}

void sm_branch_lists_clear(struct sm_branch_lists *lists)
{
	free(lists->first);
	sm_vec_clear(&lists->links);
}

static void release_pages(void *_Atomic *pages, size_t item_size)
{
	for (size_t page = 0; page < SM_TREE_PAGES; page++)
		if (pages[page])
			munmap(atomic_exchange(&pages[page], NULL), item_size << SM_TREE_PAGE_BITS);
}

void sm_tree_seal(struct sm_tree *tree)
{
	release_pages(tree->spill_pages, sizeof(struct spill));
	free(SM_TAKE(tree->index));
}

void sm_tree_free(struct sm_tree *tree)
{
	if (!tree)
		return;
	sm_tree_seal(tree);
	release_pages(tree->node_pages, sizeof(struct sm_node));
	free(tree);
}
