#include "analysis/view.h"

const struct sm_span *sm_view_leaves(const struct sm_view *view, sm_row_id row, enum sm_scope scope,
				     struct sm_span *spare, size_t *count)
{
	const struct sm_view_index *index = &view->index;

	if (!view->is_tree) {
		const struct sm_span_lists *lists = &index->flat[scope];

		*count = lists->starts[row + 1] - lists->starts[row];
		return lists->spans + lists->starts[row];
	}
	spare->first = index->leaves_before.items[row];
	spare->end = index->leaves_before.items[scope == SM_SELF ? row + 1 : view->rows.items[row].end];
	*count = spare->first < spare->end;
	return spare;
}

struct sm_amount sm_view_amount(const struct sm_view *view, sm_row_id row, enum sm_scope scope, uint32_t event)
{
	const struct sm_amount *before = view->index.amounts_before + event;
	size_t count, events = view->profile->events.count;
	struct sm_amount sum = { 0 };
	struct sm_span spare;

	for (const struct sm_span *span = sm_view_leaves(view, row, scope, &spare, &count); count--; span++) {
		sum.value += before[span->end * events].value - before[span->first * events].value;
		sum.samples += before[span->end * events].samples - before[span->first * events].samples;
	}
	return sum;
}

struct sm_span sm_view_cells(const struct sm_view *view, struct sm_span leaves)
{
	return (struct sm_span){ view->index.cells_before[leaves.first], view->index.cells_before[leaves.end] };
}

struct sm_span sm_view_transitions(const struct sm_view *view, struct sm_span leaves)
{
	return (struct sm_span){ view->index.transitions_before[leaves.first],
				 view->index.transitions_before[leaves.end] };
}

struct sm_error *sm_view_path(const struct sm_view *view, sm_row_id row, sm_row_list *path)
{
	size_t depth = 0;

	for (sm_row_id at = row; at; at = view->rows.items[at].parent)
		depth++;
	SM_TRY(sm_vec_reserve(path, depth));
	path->count = depth;
	for (; row; row = view->rows.items[row].parent)
		path->items[--depth] = row;
	return NULL;
}

struct sm_error *sm_view_check_threads(struct sm_profile *profile, const struct sm_view_opts *opts)
{
	if (!opts->merge_threads || !profile->cells.count || profile->extra.columns.count)
		return NULL;
	for (sm_frame_id id = 0; id < sm_intern_count(&profile->frames); id++)
		if (sm_profile_frame(profile, id)->flags & SM_FRAME_THREAD)
			return NULL;
	return sm_warn(&profile->warnings, "--merge-threads cannot tell which frames of this input are threads, so it "
					   "merges none. Name them with --hide.");
}

const char *sm_by_name(enum sm_by by)
{
	static const char *const names[] = { "path",   "function", "line", "module", "thread",	  "cpu",
					     "branch", "process",  "comm", "data",   "cacheline", "level" };

	return (size_t)by < SM_COUNT(names) ? names[by] : NULL;
}

void sm_view_free(struct sm_view *view)
{
	if (!view)
		return;
	sm_intern_clear(&view->index.names);
	sm_vec_clear(&view->index.leaves_before);
	for (size_t scope = 0; scope < SM_COUNT(view->index.flat); scope++) {
		free(view->index.flat[scope].starts);
		free(view->index.flat[scope].spans);
	}
	free(view->index.cells_before);
	free(view->index.transitions_before);
	free(view->index.amounts_before);
	sm_vec_clear(&view->labels);
	sm_vec_clear(&view->rows);
	sm_vec_clear(&view->cells);
	sm_vec_clear(&view->transitions);
	free(view);
}
