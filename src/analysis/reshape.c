#include "analysis/reshape.h"

#include "analysis/heavy.h"
#include "analysis/selection.h"
#include "base/memory.h"

enum { LARGE_TREE = 50000, FEW_EVENTS = 16, CELLS_AHEAD = 16 };

struct reshaper {
	const struct sm_view *view;
	const struct sm_view_opts *opts;
	const struct sm_labelling *labelling;
	struct sm_reshaped *out;
	struct sm_selection selection;
	sm_node_id *copies; /* by node: its twin in the new tree, or 0 if not made yet */
	bool *is_heavy;	    /* by cell; NULL if all get rows */
	SM_VEC(uint32_t) path, made;
};

static void reshaper_clear(struct reshaper *reshaper)
{
	sm_selection_clear(&reshaper->selection);
	free(reshaper->copies);
	free(reshaper->is_heavy);
	sm_vec_clear(&reshaper->path);
	sm_vec_clear(&reshaper->made);
}

/* Copies the path down to @node, as far as it is not there yet. */
static struct sm_error *place_upright(struct reshaper *reshaper, sm_node_id node, sm_node_id *placed)
{
	const struct sm_tree *tree = reshaper->view->profile->tree;

	for (reshaper->path.count = 0; node && !reshaper->copies[node]; node = sm_tree_parent(tree, node))
		SM_TRY(sm_vec_push(&reshaper->path, node));
	*placed = reshaper->copies[node];
	while (reshaper->path.count) {
		node = reshaper->path.items[--reshaper->path.count];

		uint32_t label = reshaper->labelling->of_frame[sm_tree_frame(tree, node)];
		if (label != SM_NONE)
			SM_TRY(sm_tree_child(reshaper->out->own_tree, *placed, label, placed));
		reshaper->copies[node] = *placed;
	}
	return NULL;
}

/* Adds the path of @node, or its @most innermost frames. The callers of a function start at its outermost call. */
static struct sm_error *place_whole(struct reshaper *reshaper, sm_node_id node, size_t most, sm_node_id *placed)
{
	const struct sm_tree *tree = reshaper->view->profile->tree;
	bool from_callee = reshaper->opts->callers && reshaper->view->is_inverted;

	for (reshaper->path.count = 0; node && reshaper->path.count < most; node = sm_tree_parent(tree, node)) {
		uint32_t label = reshaper->labelling->of_frame[sm_tree_frame(tree, node)];

		if (label != SM_NONE &&
		    !(from_callee && reshaper->selection.path_matches[sm_tree_parent(tree, node)] & SM_CALLEE))
			SM_TRY(sm_vec_push(&reshaper->path, label));
	}
	for (size_t low = 0, high = reshaper->path.count; !reshaper->view->is_inverted && low + 1 < high; low++) {
		uint32_t label = reshaper->path.items[low];

		reshaper->path.items[low] = reshaper->path.items[--high];
		reshaper->path.items[high] = label;
	}
	SM_TRY(sm_vec_resize(&reshaper->made, reshaper->path.count));
	SM_TRY(sm_tree_descend(reshaper->out->own_tree, SM_ROOT, reshaper->path.items, reshaper->path.count,
			       reshaper->made.items));
	*placed = reshaper->made.count ? sm_vec_last(&reshaper->made) : SM_ROOT;
	return NULL;
}

static struct sm_error *place(struct reshaper *reshaper, sm_node_id node, sm_node_id *placed)
{
	*placed = SM_ROOT;
	if (reshaper->opts->groups)
		return sm_tree_child(reshaper->out->own_tree, SM_ROOT,
				     reshaper->labelling->of_group[reshaper->opts->groups->of_node[node]], placed);
	if (reshaper->copies)
		SM_TRY(place_upright(reshaper, node, placed));
	else if (!reshaper->out->of_task)
		SM_TRY(place_whole(reshaper, node, reshaper->view->is_inverted || reshaper->is_heavy ? SIZE_MAX : 1,
				   placed));
	return *placed ? NULL
		       : sm_tree_child(reshaper->out->own_tree, SM_ROOT, reshaper->labelling->of_nothing, placed);
}

bool sm_view_wants_only_heavy(const struct sm_profile *profile, const struct sm_view_opts *opts)
{
	return opts->heaviest && opts->by == SM_BY_PATH && !opts->callers && !opts->bottom_up && !opts->focus.count &&
	       !opts->ignore.count && profile->tree->count >= LARGE_TREE && profile->events.count <= FEW_EVENTS;
}

static struct sm_error *rebuild(struct reshaper *reshaper)
{
	const struct sm_profile *profile = reshaper->view->profile;
	struct sm_reshaped *out = reshaper->out;
	uint32_t tasks = sm_intern_count(&profile->tasks);

	SM_TRY(sm_tree_new(&out->own_tree));
	out->tree = out->own_tree;
	SM_TRY_ALLOC(out->of_node = reallocarray(NULL, profile->tree->count, sizeof(sm_node_id)));
	sm_prefer_huge_pages(out->of_node, profile->tree->count * sizeof(sm_node_id));
	if (sm_view_wants_only_heavy(profile, reshaper->opts))
		SM_TRY(sm_heavy_cells(profile, reshaper->labelling, reshaper->opts->heaviest, out->of_node,
				      &reshaper->is_heavy));
	memset(out->of_node, 0xff, profile->tree->count * sizeof(sm_node_id));
	if (reshaper->labelling->of_task) {
		SM_TRY_ALLOC(out->of_task = calloc(tasks + 1, sizeof(sm_node_id)));
		for (uint32_t task = 0; task < tasks; task++)
			SM_TRY(sm_tree_child(out->own_tree, SM_ROOT, reshaper->labelling->of_task[task],
					     &out->of_task[task]));
	} else if (!reshaper->view->is_inverted && !reshaper->opts->self_only && !reshaper->is_heavy) {
		SM_TRY_ALLOC(reshaper->copies = sm_calloc_table(profile->tree->count, sizeof(sm_node_id)));
	}
	for (size_t i = 0; i < profile->cells.count; i++) {
		sm_node_id node = profile->cells.items[i].node;

		if (i + CELLS_AHEAD < profile->cells.count) {
			sm_node_id coming = profile->cells.items[i + CELLS_AHEAD].node;

			__builtin_prefetch(&out->of_node[coming]);
			if (!reshaper->is_heavy)
				__builtin_prefetch(sm_tree_node(profile->tree, coming));
		}
		if (reshaper->is_heavy && !reshaper->is_heavy[i])
			out->of_node[node] = SM_ROOT;
		else if (out->of_node[node] == SM_NONE && sm_selection_keeps(&reshaper->selection, node))
			SM_TRY(place(reshaper, node, &out->of_node[node]));
	}
	return NULL;
}

static bool has_bare_cells(const struct sm_profile *profile)
{
	sm_vec_each (cell, &profile->cells)
		if (cell->node == SM_ROOT)
			return true;
	return false;
}

struct sm_error *sm_reshape(const struct sm_view *view, const struct sm_view_opts *opts,
			    const struct sm_labelling *labelling, struct sm_reshaped *reshaped)
{
	SM_SCOPED(reshaper) reshaper = { .view = view, .opts = opts, .labelling = labelling, .out = reshaped };

	if (sm_view_selects(opts)) {
		SM_TRY(sm_selection_make(view->profile, opts, &reshaper.selection));
	} else if (view->is_tree && !view->is_inverted && !sm_view_removes_frames(opts) &&
		   !sm_view_wants_only_heavy(view->profile, opts) && !has_bare_cells(view->profile) &&
		   view->profile->data_rows != SM_DATA_LINES && !(view->profile->data_rows && opts->hides_data)) {
		reshaped->tree = view->profile->tree;
		reshaped->label_of_frame = labelling->of_frame;
		return NULL;
	}
	return rebuild(&reshaper);
}

void sm_reshaped_clear(struct sm_reshaped *reshaped)
{
	sm_tree_free(reshaped->own_tree);
	free(reshaped->of_node);
	free(reshaped->of_task);
}
