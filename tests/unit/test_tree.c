#include "base/hash.h"
#include "base/parallel.h"
#include "model/tree.h"
#include "unit.h"

enum { THREADS = 4, PATHS = 60000, DEEPEST = 40 };

struct race {
	struct sm_tree *tree;
	sm_node_id ends[THREADS][PATHS];
};

/* Few frames near the root and many below, so that paths share their starts, and the index overflows. */
static size_t path_of(uint64_t seed, sm_frame_id frames[DEEPEST])
{
	size_t count = 1 + sm_hash_u64(seed) % DEEPEST;

	for (size_t i = 0; i < count; i++)
		frames[i] = (sm_frame_id)(sm_hash_pair(seed, i) % (i < 6 ? 2 : 50));
	return count;
}

/* All threads add the same paths at the same time; half of them a node at a time. */
static struct sm_error *add_paths(void *context, unsigned thread)
{
	struct race *race = context;

	for (size_t path = 0; path < PATHS; path++) {
		sm_frame_id frames[DEEPEST];
		sm_node_id nodes[DEEPEST], end = SM_ROOT;
		size_t count = path_of(path, frames), step = thread % 2 ? 1 : count;

		for (size_t at = 0; at < count; at += step) {
			SM_TRY(sm_tree_descend(race->tree, end, frames + at, step, nodes));
			end = nodes[step - 1];
		}
		race->ends[thread][path] = end;
	}
	return NULL;
}

static size_t count_children(const struct sm_tree *tree)
{
	SM_SCOPED(sm_branch_lists) lists = { 0 };
	size_t children = 0;

	assert_ok(sm_tree_list_branches(tree, &lists));
	for (sm_node_id id = 0; id < tree->count; id++) {
		if (sm_tree_offspring(tree, id) & SM_CHILD_FOLLOWS) {
			assert_int_equal(sm_tree_parent(tree, id + 1), id);
			children++;
		}
		for (uint32_t at = lists.first[id]; at; at = lists.links.items[at].next, children++)
			assert_int_equal(sm_tree_parent(tree, lists.links.items[at].child), id);
	}
	return children;
}

UNIT_TEST(a_path_has_one_node_whichever_thread_adds_it)
{
	SM_AUTO_FREE struct race *race = calloc(1, sizeof(*race));
	SM_AUTO(sm_tree) *tree = NULL;

	assert_non_null(race);
	assert_ok(sm_tree_new(&tree));
	race->tree = tree;
	assert_ok(sm_parallel(THREADS, add_paths, race));
	for (size_t path = 0; path < PATHS; path++) {
		sm_frame_id frames[DEEPEST];
		sm_node_id node = race->ends[0][path];

		for (size_t thread = 1; thread < THREADS; thread++)
			assert_int_equal(race->ends[thread][path], node);
		for (size_t depth = path_of(path, frames); depth--; node = sm_tree_parent(tree, node)) {
			assert_int_equal(sm_tree_frame(tree, node), frames[depth]);
			assert_true(sm_tree_parent(tree, node) < node);
		}
		assert_int_equal(node, SM_ROOT);
	}
	assert_int_equal(count_children(tree), tree->count - 1);
}

UNIT_SUITE("tree", cmocka_unit_test(a_path_has_one_node_whichever_thread_adds_it))
