#include "pprof/order.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"

typedef SM_VEC(uint32_t) id_list;

static int compare_strings(const struct sm_profile *profile, sm_string_id a, sm_string_id b)
{
	return a == b ? 0 : strcmp(sm_profile_string(profile, a), sm_profile_string(profile, b));
}

static int compare_frames(const void *left, const void *right, void *profile)
{
	const struct sm_frame *a = sm_profile_frame(profile, *(const uint32_t *)left);
	const struct sm_frame *b = sm_profile_frame(profile, *(const uint32_t *)right);
	int order = compare_strings(profile, a->name, b->name) ?: compare_strings(profile, a->module, b->module);

	order = order ?: compare_strings(profile, a->file, b->file) ?: compare_strings(profile, a->build, b->build);
	return order ?: SM_COMPARE(a->line, b->line) ?: SM_COMPARE(a->offset, b->offset) ?: SM_COMPARE(a->flags, b->flags);
}

static int compare_tasks(const void *left, const void *right, void *profile)
{
	const struct sm_task *a = sm_profile_task(profile, *(const uint32_t *)left);
	const struct sm_task *b = sm_profile_task(profile, *(const uint32_t *)right);
	int order = SM_COMPARE(sm_key((uint32_t)a->pid, (uint32_t)a->tid), sm_key((uint32_t)b->pid, (uint32_t)b->tid));

	order = order ?: SM_COMPARE(sm_key((uint32_t)a->cpu, a->is_starting), sm_key((uint32_t)b->cpu, b->is_starting));
	return order ?: compare_strings(profile, a->name, b->name);
}

static struct sm_error *rank(const struct sm_profile *profile, uint32_t count,
			     int (*compare)(const void *, const void *, void *), uint32_t **ranks)
{
	SM_AUTO_FREE id_list ids = { 0 };

	SM_TRY_ALLOC(*ranks = calloc(count + 1, sizeof(**ranks)));
	for (uint32_t id = 0; id < count; id++)
		SM_TRY(sm_vec_push(&ids, id));
	sm_vec_sort_with(&ids, compare, (void *)profile);
	for (uint32_t i = 1; i < count; i++)
		(*ranks)[ids.items[i]] =
			compare(&ids.items[i - 1], &ids.items[i], (void *)profile) ? i : (*ranks)[ids.items[i - 1]];
	return NULL;
}

/* All nodes but the root, in the order of their frames. */
static struct sm_error *sort_nodes(const struct sm_profile *profile, sm_node_id *sorted)
{
	const struct sm_tree *tree = profile->tree;
	uint32_t frames = sm_intern_count(&profile->frames), nodes = tree->count;
	SM_AUTO_FREE uint32_t *ranks = NULL, *starts = calloc(frames + 1, sizeof(*starts));

	SM_TRY_ALLOC(starts);
	SM_TRY(rank(profile, frames, compare_frames, &ranks));
	for (sm_node_id node = 1; node < nodes; node++)
		starts[ranks[sm_tree_frame(tree, node)] + 1]++;
	for (uint32_t i = 1; i < frames; i++)
		starts[i] += starts[i - 1];
	for (sm_node_id node = 1; node < nodes; node++)
		sorted[starts[ranks[sm_tree_frame(tree, node)]]++] = node;
	return NULL;
}

struct sm_error *sm_pprof_order_init(struct sm_pprof_order *order, const struct sm_profile *profile)
{
	const struct sm_tree *tree = profile->tree;
	uint32_t nodes = tree->count;
	SM_AUTO_FREE uint32_t *sorted = sm_calloc_table(nodes, sizeof(*sorted)),
			      *given_out = sm_calloc_table(nodes, sizeof(*given_out));
	uint32_t *places = order->of_node = sm_calloc_table(nodes, sizeof(*places));

	SM_TRY_ALLOC(sorted && given_out && places);
	SM_TRY(sort_nodes(profile, sorted));
	/* `places` first counts the nodes below each, then those of its earlier siblings, and last all before it. */
	for (sm_node_id node = nodes; --node;)
		places[sm_tree_parent(tree, node)] += places[node] + 1;
	for (uint32_t i = 0; i + 1 < nodes; i++) {
		uint32_t *before = &given_out[sm_tree_parent(tree, sorted[i])], size = places[sorted[i]] + 1;

		places[sorted[i]] = *before;
		*before += size;
	}
	places[SM_ROOT] = 0;
	for (sm_node_id node = 1; node < nodes; node++)
		places[node] += places[sm_tree_parent(tree, node)] + 1;
	return rank(profile, sm_intern_count(&profile->tasks), compare_tasks, &order->of_task);
}

void sm_pprof_order_clear(struct sm_pprof_order *order)
{
	free(order->of_node);
	free(order->of_task);
}

/* A library stands in if no program has a frame. */
static uint8_t likeness_to_program(const struct sm_profile *profile, const struct sm_frame *frame)
{
	const char *path = sm_profile_string(profile, frame->module);

	if (!*path || *path == '[' || frame->flags & (SM_FRAME_KERNEL | SM_FRAME_JIT))
		return 0;
	return strstr(sm_basename(path), ".so") ? 1 : 2;
}

static bool is_ahead(const struct sm_profile *profile, const uint64_t *sums, const struct sm_frame *a,
		     const struct sm_frame *b)
{
	int order = SM_COMPARE(likeness_to_program(profile, a), likeness_to_program(profile, b));

	order = order ?: SM_COMPARE(sums[a->module], sums[b->module]);
	return (order ?: compare_strings(profile, b->module, a->module) ?: compare_strings(profile, b->build, a->build)) > 0;
}

struct sm_error *sm_pprof_find_program(const struct sm_profile *profile, uint32_t event,
				       const struct sm_frame **program)
{
	uint32_t frames = sm_intern_count(&profile->frames);
	SM_AUTO_FREE uint64_t *sums = calloc(sm_intern_count(&profile->strings) + 1, sizeof(*sums)); /* by module */
	SM_AUTO_FREE uint8_t *likeness = calloc(frames + 1, 1); /* by frame, from 1 up */
	SM_AUTO_FREE uint32_t *likeliest =
		sm_calloc_table(profile->tree->count, sizeof(*likeliest)); /* in each node's path */

	SM_TRY_ALLOC(sums && likeness && likeliest);
	for (sm_frame_id id = 0; id < frames; id++)
		likeness[id + 1] = likeness_to_program(profile, sm_profile_frame(profile, id));
	for (sm_node_id node = 1; node < profile->tree->count; node++) {
		uint32_t own = sm_tree_frame(profile->tree, node) + 1,
			 above = likeliest[sm_tree_parent(profile->tree, node)];

		likeliest[node] = likeness[own] && likeness[own] >= likeness[above] ? own : above;
	}
	sm_vec_each (cell, &profile->cells)
		if (cell->event == event && likeliest[cell->node])
			sums[sm_profile_frame(profile, likeliest[cell->node] - 1)->module] += cell->value;
	*program = NULL;
	for (sm_frame_id id = 0; id < frames; id++) {
		const struct sm_frame *frame = sm_profile_frame(profile, id);

		if (likeness[id + 1] && sums[frame->module] && (!*program || is_ahead(profile, sums, frame, *program)))
			*program = frame;
	}
	return NULL;
}
