/* Makes a view: labels the frames, reshapes the tree, lays it out as rows, and indexes the cells by leaf. */
#include "analysis/reshape.h"
#include "base/memory.h"

enum { SHORT_SORT = 12 };

/* A node that waits for its row. Siblings with one label share a row. */
struct waiting {
	uint32_t label;
	sm_node_id node;
	sm_row_id parent;
};

struct layout {
	struct sm_view *view;
	const struct sm_reshaped *reshaped;
	uint32_t *leaf_of_node;	  /* counted from 1; SM_NONE until it has its number */
	sm_node_id *node_of_cell; /* in the reshaped tree */
	struct sm_branch_lists branches;
	SM_VEC(struct waiting) waiting, children;
};

static void layout_clear(struct layout *layout)
{
	free(layout->leaf_of_node);
	free(layout->node_of_cell);
	sm_branch_lists_clear(&layout->branches);
	sm_vec_clear(&layout->waiting);
	sm_vec_clear(&layout->children);
}

static int last_label_first(const void *a, const void *b)
{
	return SM_COMPARE(((const struct waiting *)b)->label, ((const struct waiting *)a)->label);
}

static void sort_children(struct waiting *children, size_t count)
{
	if (count > SHORT_SORT) {
		qsort(children, count, sizeof(*children), last_label_first);
		return;
	}
	for (size_t i = 1; i < count; i++) {
		struct waiting child = children[i];
		size_t at = i;

		for (; at && children[at - 1].label < child.label; at--)
			children[at] = children[at - 1];
		children[at] = child;
	}
}

static inline uint32_t label_of(const struct sm_reshaped *reshaped, sm_node_id node)
{
	sm_frame_id frame = sm_tree_frame(reshaped->tree, node);

	return reshaped->label_of_frame ? reshaped->label_of_frame[frame] : frame;
}

static inline struct sm_error *add_child(struct layout *layout, sm_node_id node, sm_row_id row)
{
	__builtin_prefetch(&layout->leaf_of_node[node]);
	__builtin_prefetch(&layout->branches.first[node]);
	return sm_vec_push(&layout->children, (struct waiting){ label_of(layout->reshaped, node), node, row });
}

static struct sm_error *gather_children(struct layout *layout, sm_node_id parent, sm_row_id row)
{
	const struct sm_branch_lists *branches = &layout->branches;

	if (sm_tree_offspring(layout->reshaped->tree, parent) & SM_CHILD_FOLLOWS)
		SM_TRY(add_child(layout, parent + 1, row));
	for (uint32_t at = branches->first[parent]; at; at = branches->links.items[at].next)
		SM_TRY(add_child(layout, branches->links.items[at].child, row));
	return NULL;
}

/* Takes back the latest rows below @parent under which no stack ended. */
static void drop_empty_rows(struct sm_view *view, sm_row_id parent)
{
	struct sm_view_index *index = &view->index;

	while (view->rows.count - 1 > parent && sm_vec_last(&index->leaves_before) == index->leaf_count)
		index->leaves_before.count = --view->rows.count;
}

/* Most nodes are only children that end no stack. Adds a run of those, up to the next node that needs more. */
static void add_chain(struct layout *layout)
{
	const struct sm_reshaped *reshaped = layout->reshaped;
	struct sm_view *view = layout->view;
	struct waiting *next = &sm_vec_last(&layout->waiting), at = *next;
	uint32_t *leaves_before = view->index.leaves_before.items, leaves = view->index.leaf_count;
	struct sm_row *rows = view->rows.items;
	sm_row_id row = (sm_row_id)view->rows.count;

	if (layout->waiting.count > 1 && next[-1].label == at.label && next[-1].parent == at.parent)
		return;
	for (; !layout->leaf_of_node[at.node] && sm_tree_offspring(reshaped->tree, at.node) == SM_CHILD_FOLLOWS;
	     row++) {
		rows[row] = (struct sm_row){ .parent = at.parent, .label = at.label };
		leaves_before[row] = leaves;
		at = (struct waiting){ label_of(reshaped, at.node + 1), at.node + 1, row };
	}
	view->rows.count = view->index.leaves_before.count = row;
	*next = at;
}

static struct sm_error *add_next_row(struct layout *layout)
{
	struct sm_view *view = layout->view;
	struct sm_view_index *index = &view->index;
	bool is_leaf = false;

	if (view->rows.count)
		drop_empty_rows(view, sm_vec_last(&layout->waiting).parent);
	add_chain(layout);

	struct waiting first = sm_vec_last(&layout->waiting);

	sm_row_id row = (sm_row_id)view->rows.count;
	SM_TRY(sm_vec_push(&view->rows, (struct sm_row){ .parent = first.parent, .label = first.label }));
	SM_TRY(sm_vec_push(&index->leaves_before, index->leaf_count));
	layout->children.count = 0;
	do {
		sm_node_id node = layout->waiting.items[--layout->waiting.count].node;

		if (layout->leaf_of_node[node]) {
			layout->leaf_of_node[node] = index->leaf_count + 1;
			is_leaf = true;
		}
		SM_TRY(gather_children(layout, node, row));
	} while (layout->waiting.count && sm_vec_last(&layout->waiting).label == first.label &&
		 sm_vec_last(&layout->waiting).parent == first.parent);
	index->leaf_count += is_leaf;
	sort_children(layout->children.items, layout->children.count);
	sm_vec_each (child, &layout->children)
		SM_TRY(sm_vec_push(&layout->waiting, *child));
	return NULL;
}

static struct sm_error *lay_out_tree(struct layout *layout)
{
	struct sm_view *view = layout->view;
	const struct sm_profile *profile = view->profile;
	uint32_t nodes = layout->reshaped->tree->count;

	SM_TRY_ALLOC(layout->leaf_of_node = sm_calloc_table(nodes, sizeof(uint32_t)));
	SM_TRY_ALLOC(layout->node_of_cell = sm_calloc_table(profile->cells.count + 1, sizeof(sm_node_id)));
	for (size_t i = 0; i < profile->cells.count; i++)
		layout->node_of_cell[i] =
			sm_reshaped_node(layout->reshaped, profile->cells.items[i].node, profile->cells.items[i].task);
	for (size_t i = 0; i < profile->cells.count; i++)
		if (layout->node_of_cell[i] != SM_NONE)
			layout->leaf_of_node[layout->node_of_cell[i]] = SM_NONE;
	SM_TRY(sm_tree_list_branches(layout->reshaped->tree, &layout->branches));
	SM_TRY(sm_vec_reserve(&view->rows, nodes));
	SM_TRY(sm_vec_reserve(&view->index.leaves_before, nodes + 1));
	SM_TRY(sm_vec_push(&layout->waiting, (struct waiting){ .node = SM_ROOT }));
	while (layout->waiting.count)
		SM_TRY(add_next_row(layout));
	drop_empty_rows(view, SM_ALL);
	for (sm_row_id id = (sm_row_id)view->rows.count; id--;) {
		struct sm_row *row = &view->rows.items[id], *parent = &view->rows.items[row->parent];

		row->end = SM_MAX(row->end, id + 1);
		parent->end = SM_MAX(parent->end, row->end);
	}
	return sm_vec_push(&view->index.leaves_before, view->index.leaf_count);
}

static uint32_t leaf_of(const struct layout *layout, sm_node_id node)
{
	return node == SM_NONE ? SM_NONE : layout->leaf_of_node[node] - 1;
}

/* Counts are kept two places up, so that summing and then filling leaves each entry at its own start. */
static void sum_counts(uint32_t *before, uint32_t count)
{
	for (uint32_t i = 1; i < count + 2; i++)
		before[i] += before[i - 1];
}

static struct sm_error *sort_cells(struct layout *layout)
{
	struct sm_view *view = layout->view;
	struct sm_view_index *index = &view->index;
	size_t events = view->profile->events.count;
	uint32_t *before = index->cells_before = calloc(index->leaf_count + 2, sizeof(uint32_t));
	struct sm_amount *amounts = index->amounts_before =
		sm_calloc_table((index->leaf_count + 1) * events + 1, sizeof(*amounts));
	SM_AUTO_FREE uint32_t *leaves = SM_TAKE(layout->node_of_cell); /* turned into leaves in place */

	SM_TRY_ALLOC(before && amounts);
	for (size_t i = 0; i < view->profile->cells.count; i++)
		leaves[i] = leaf_of(layout, leaves[i]);
	for (size_t i = 0; i < view->profile->cells.count; i++)
		if (leaves[i] != SM_NONE)
			before[leaves[i] + 2]++;
	sum_counts(before, index->leaf_count);
	SM_TRY(sm_vec_reserve(&view->cells, before[index->leaf_count + 1]));
	view->cells.count = before[index->leaf_count + 1];
	for (size_t i = 0; i < view->profile->cells.count; i++) {
		uint32_t leaf = leaves[i];

		if (leaf != SM_NONE) {
			view->cells.items[before[leaf + 1]] = view->profile->cells.items[i];
			view->cells.items[before[leaf + 1]++].node = leaf;
		}
	}
	for (uint32_t leaf = 0; leaf < index->leaf_count; leaf++) {
		struct sm_amount *through =
			memcpy(amounts + (leaf + 1) * events, amounts + leaf * events, events * sizeof(*amounts));

		for (const struct sm_cell *cell = view->cells.items + before[leaf];
		     cell < view->cells.items + before[leaf + 1]; cell++) {
			through[cell->event].value += cell->value;
			through[cell->event].samples += cell->samples;
		}
	}
	return NULL;
}

static struct sm_error *sort_transitions(struct layout *layout)
{
	struct sm_view *view = layout->view;
	uint32_t *before = view->index.transitions_before = calloc(view->index.leaf_count + 2, sizeof(uint32_t));
	size_t count = view->profile->transitions.count;
	const struct sm_transition *transitions = view->profile->transitions.items;
	SM_AUTO_FREE struct ends {
		uint32_t to, from;
	} *leaves = sm_calloc_table(count + 1, sizeof(*leaves));

	SM_TRY_ALLOC(before && leaves);
	for (size_t i = 0; i < count; i++)
		leaves[i] = (struct ends){
			leaf_of(layout, sm_reshaped_node(layout->reshaped, transitions[i].node, transitions[i].task)),
			leaf_of(layout,
				sm_reshaped_node(layout->reshaped, transitions[i].from_node, transitions[i].from_task))
		};
	for (size_t i = 0; i < count; i++)
		if (leaves[i].to != SM_NONE)
			before[leaves[i].to + 2]++;
	sum_counts(before, view->index.leaf_count);
	SM_TRY(sm_vec_reserve(&view->transitions, before[view->index.leaf_count + 1]));
	view->transitions.count = before[view->index.leaf_count + 1];
	for (size_t i = 0; i < count; i++) {
		if (leaves[i].to == SM_NONE)
			continue;

		struct sm_transition *placed = &view->transitions.items[before[leaves[i].to + 1]++];
		*placed = transitions[i];
		placed->node = leaves[i].to;
		placed->from_node = leaves[i].from;
	}
	return NULL;
}

/* Lists each label's leaves: where it ends a stack, or under each of its outermost occurrences. */
static struct sm_error *list_spans(struct sm_view *view, const sm_row_id *row_of_label, uint32_t rows,
				   enum sm_scope scope)
{
	const uint32_t *leaves_before = view->index.leaves_before.items;
	struct sm_span_lists *lists = &view->index.flat[scope];
	SM_AUTO_FREE sm_row_id *covered = calloc(rows, sizeof(*covered));

	SM_TRY_ALLOC(lists->starts = calloc(rows + 2, sizeof(uint32_t)));
	SM_TRY_ALLOC(covered);
	for (int filling = 0; filling < 2; filling++) {
		memset(covered, 0, rows * sizeof(*covered));
		for (sm_row_id id = 0; id < view->rows.count; id++) {
			sm_row_id row = id ? row_of_label[view->rows.items[id].label] : SM_ALL;
			sm_row_id end = scope == SM_SELF ? id + 1 : view->rows.items[id].end;

			if (id < covered[row] || leaves_before[id] == leaves_before[end])
				continue;
			covered[row] = end;
			if (filling)
				lists->spans[lists->starts[row + 1]++] =
					(struct sm_span){ leaves_before[id], leaves_before[end] };
			else
				lists->starts[row + 2]++;
		}
		if (!filling) {
			sum_counts(lists->starts, rows);
			SM_TRY_ALLOC(lists->spans = calloc(lists->starts[rows + 1] + 1, sizeof(struct sm_span)));
		}
	}
	return NULL;
}

static struct sm_error *flatten(struct sm_view *view)
{
	SM_AUTO_FREE sm_row_id *row_of_label = calloc(view->labels.count, sizeof(*row_of_label));
	uint32_t rows = 1;

	SM_TRY_ALLOC(row_of_label);
	for (sm_row_id id = 1; id < view->rows.count; id++)
		row_of_label[view->rows.items[id].label] = 1;
	for (uint32_t label = 0; label < view->labels.count; label++)
		if (row_of_label[label])
			row_of_label[label] = rows++;
	SM_TRY(list_spans(view, row_of_label, rows, SM_SELF));
	SM_TRY(list_spans(view, row_of_label, rows, SM_TOTAL));
	sm_vec_clear(&view->index.leaves_before);
	sm_vec_clear(&view->rows);
	SM_TRY(sm_vec_push(&view->rows, (struct sm_row){ .end = rows }));
	for (uint32_t label = 0; label < view->labels.count; label++)
		if (row_of_label[label])
			SM_TRY(sm_vec_push(&view->rows,
					   (struct sm_row){ .end = row_of_label[label] + 1, .label = label }));
	return NULL;
}

struct sm_error *sm_view_new(const struct sm_profile *profile, const struct sm_view_opts *opts, struct sm_view **out)
{
	SM_AUTO(sm_view) *view = calloc(1, sizeof(*view));
	SM_SCOPED(sm_labelling) labelling = { 0 };
	SM_SCOPED(sm_reshaped) reshaped = { 0 };
	SM_SCOPED(layout) layout = { .view = view, .reshaped = &reshaped };

	SM_TRY_ALLOC(view);
	view->profile = profile;
	view->by = opts->by;
	view->is_tree = opts->by == SM_BY_PATH || opts->by == SM_BY_BRANCH;
	view->is_inverted = opts->by == SM_BY_PATH && (opts->callers || opts->bottom_up);
	SM_TRY(sm_labelling_make(view, opts, &labelling));
	SM_TRY(sm_reshape(view, opts, &labelling, &reshaped));
	SM_TRY(lay_out_tree(&layout));
	SM_TRY(sort_cells(&layout));
	SM_TRY(sort_transitions(&layout));
	if (!view->is_tree)
		SM_TRY(flatten(view));
	*out = SM_TAKE(view);
	return NULL;
}
