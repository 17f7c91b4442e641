#include "model/tree.h"

#include "base/memory.h"

#define PAGE_BYTES (sizeof(struct sm_node) << SM_TREE_PAGE_BITS)

static struct sm_error *ensure_page(struct sm_tree *tree, uint32_t page)
{
	struct sm_node *none = NULL;

	if (page >= SM_TREE_PAGES)
		return sm_error_new(SM_ERROR_LIMIT, "the call tree has over %u nodes",
				    SM_TREE_PAGES << SM_TREE_PAGE_BITS);
	if (atomic_load_explicit(&tree->pages[page], memory_order_acquire))
		return NULL;

	char *space = mmap(NULL, PAGE_BYTES + SM_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	SM_TRY_ALLOC(space != MAP_FAILED);

	size_t slack = -(uintptr_t)space % SM_HUGE_PAGE;
	char *nodes = space + slack;
	munmap(space, slack);
	munmap(nodes + PAGE_BYTES, SM_HUGE_PAGE - slack);

	/* A small tree should not pay for clearing a huge page. */
	size_t small = page ? 0 : SM_HUGE_PAGE;
	madvise(nodes + small, PAGE_BYTES - small, MADV_HUGEPAGE);
	if (!atomic_compare_exchange_strong(&tree->pages[page], &none, (struct sm_node *)nodes))
		munmap(nodes, PAGE_BYTES);
	return NULL;
}

struct sm_error *sm_tree_new(struct sm_tree **out)
{
	SM_AUTO(sm_tree) *tree = aligned_alloc(_Alignof(struct sm_tree), sizeof(*tree));

	SM_TRY_ALLOC(tree);
	memset(tree, 0, sizeof(*tree));
	SM_TRY(ensure_page(tree, 0));
	sm_tree_node(tree, SM_ROOT)->frame = SM_NONE;
	tree->count = 1;
	*out = SM_TAKE(tree);
	return NULL;
}

/* Returns the child of @parent with @frame, or 0 and the empty link where it belongs. */
static inline sm_node_id find_child(const struct sm_tree *tree, sm_node_id parent, sm_frame_id frame,
				    _Atomic sm_node_id **link)
{
	uint32_t bits = frame * 0x9e3779b1U;

	for (*link = &sm_tree_node(tree, parent)->child;; bits <<= 1) {
		sm_node_id id = atomic_load_explicit(*link, memory_order_acquire);
		struct sm_node *node = sm_tree_node(tree, id);

		if (!id || node->frame == frame)
			return id;
		*link = &node->sibling[bits >> 31];
	}
}

/* Makes a chain of nodes that no other thread can see yet. */
static struct sm_error *new_chain(struct sm_tree *tree, sm_node_id parent, const sm_frame_id *frames, uint32_t count,
				  sm_node_id *nodes)
{
	sm_node_id first = atomic_fetch_add_explicit(&tree->count, count, memory_order_relaxed);

	for (uint32_t page = first >> SM_TREE_PAGE_BITS; page <= (first + count - 1) >> SM_TREE_PAGE_BITS; page++)
		SM_TRY(ensure_page(tree, page));
	for (uint32_t i = 0; i < count; i++) {
		struct sm_node *node = sm_tree_node(tree, first + i);

		node->parent = i ? first + i - 1 : parent;
		node->frame = frames[i];
		atomic_init(&node->child, i + 1 < count ? first + i + 1 : 0);
		nodes[i] = first + i;
	}
	return NULL;
}

struct sm_error *sm_tree_descend(struct sm_tree *tree, sm_node_id from, const sm_frame_id *frames, size_t count,
				 sm_node_id *nodes)
{
	for (size_t at = 0; at < count;) {
		_Atomic sm_node_id *link;
		sm_node_id child = find_child(tree, from, frames[at], &link);

		if (child) {
			nodes[at++] = from = child;
			continue;
		}
		SM_TRY(new_chain(tree, from, frames + at, (uint32_t)(count - at), nodes + at));
		if (atomic_compare_exchange_strong_explicit(link, &child, nodes[at], memory_order_release,
							    memory_order_relaxed))
			break;
	}
	return NULL;
}

void sm_tree_free(struct sm_tree *tree)
{
	for (size_t page = 0; tree && page < SM_TREE_PAGES; page++)
		if (tree->pages[page])
			munmap(tree->pages[page], PAGE_BYTES);
	free(tree);
}
