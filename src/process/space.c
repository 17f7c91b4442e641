#include "process/space.h"

#include "base/hash.h"

/* A treap whose nodes are never changed: an update copies the few on its path. */
struct sm_space_node {
	struct sm_mapping mapping;
	const struct sm_space_node *below, *above;
};

enum side { BELOW, ABOVE };

struct editor {
	struct sm_arena *arena;
	bool failed;
};

static const struct sm_space_node *make(struct editor *editor, struct sm_mapping mapping,
					const struct sm_space_node *below, const struct sm_space_node *above)
{
	struct sm_space_node *node = sm_arena_alloc(editor->arena, sizeof(*node));

	if (node)
		*node = (struct sm_space_node){ mapping, below, above };
	editor->failed |= !node;
	return node;
}

/* Salted with an address of ours, so that no recording can make the tree deep. */
static bool goes_on_top(const struct editor *editor, const struct sm_space_node *a, const struct sm_space_node *b)
{
	return sm_hash_pair((uintptr_t)editor->arena, a->mapping.start) >
	       sm_hash_pair((uintptr_t)editor->arena, b->mapping.start);
}

static const struct sm_space_node *join(struct editor *editor, const struct sm_space_node *low,
					const struct sm_space_node *high)
{
	if (!low || !high)
		return low ? low : high;
	if (goes_on_top(editor, low, high))
		return make(editor, low->mapping, low->below, join(editor, low->above, high));
	return make(editor, high->mapping, join(editor, low, high->below), high->above);
}

/* The mappings that lie wholly on one @side of @limit. */
static const struct sm_space_node *keep(struct editor *editor, const struct sm_space_node *node, enum side side,
					uint64_t limit)
{
	while (node && (side == BELOW ? node->mapping.end > limit : node->mapping.start < limit))
		node = side == BELOW ? node->below : node->above;
	if (!node)
		return NULL;

	const struct sm_space_node *below = side == BELOW ? node->below : keep(editor, node->below, side, limit);
	const struct sm_space_node *above = side == ABOVE ? node->above : keep(editor, node->above, side, limit);
	return below == node->below && above == node->above ? node : make(editor, node->mapping, below, above);
}

static const struct sm_mapping *find(const struct sm_space_node *node, uint64_t address)
{
	while (node && (address < node->mapping.start || address >= node->mapping.end))
		node = address < node->mapping.start ? node->below : node->above;
	return node ? &node->mapping : NULL;
}

static const struct sm_space_node *append_part(struct editor *editor, const struct sm_space_node *tree,
					       struct sm_mapping whole, uint64_t start, uint64_t end)
{
	whole.start = start;
	whole.end = end;
	return start < end ? join(editor, tree, make(editor, whole, NULL, NULL)) : tree;
}

struct sm_error *sm_space_map(struct sm_arena *arena, const struct sm_space *space, struct sm_mapping mapping,
			      const struct sm_space **out)
{
	const struct sm_mapping *first = find(space->root, mapping.start), *last = find(space->root, mapping.end - 1);
	struct editor editor = { .arena = arena };

	/* JIT compilers announce the same memory over and over. An unchanged space keeps its caches valid. */
	if (mapping.start >= mapping.end ||
	    (first && first == last && first->module == mapping.module && first->bias == mapping.bias &&
	     first->memory == mapping.memory && first->is_shared == mapping.is_shared)) {
		*out = space;
		return NULL;
	}

	const struct sm_space_node *tree = keep(&editor, space->root, BELOW, mapping.start);
	if (first)
		tree = append_part(&editor, tree, *first, first->start, mapping.start);
	tree = append_part(&editor, tree, mapping, mapping.start, mapping.end);
	if (last)
		tree = append_part(&editor, tree, *last, mapping.end, last->end);
	tree = join(&editor, tree, keep(&editor, space->root, ABOVE, mapping.end));

	struct sm_space *changed = sm_arena_alloc(arena, sizeof(*changed));
	SM_TRY_ALLOC(changed && !editor.failed);
	*changed = (struct sm_space){ .root = tree, .before_exec = space->before_exec };
	*out = changed;
	return NULL;
}

const struct sm_mapping *sm_space_find(const struct sm_space *space, uint64_t address)
{
	const struct sm_mapping *mapping = find(space->root, address);

	return mapping ? mapping : find(space->before_exec, address);
}

static const struct sm_mapping *nearest(const struct sm_space_node *node, enum side side, uint64_t address)
{
	const struct sm_mapping *found = NULL;

	while (node) {
		bool is_below = node->mapping.start <= address;

		found = is_below == (side == BELOW) ? &node->mapping : found;
		node = is_below ? node->above : node->below;
	}
	return found;
}

const struct sm_mapping *sm_space_below(const struct sm_space *space, uint64_t address)
{
	return nearest(space->root, BELOW, address);
}

const struct sm_mapping *sm_space_above(const struct sm_space *space, uint64_t address)
{
	return nearest(space->root, ABOVE, address);
}
