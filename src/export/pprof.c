/* Writes the shown events of a report as gzipped pprof. */
#include "base/deflate.h"
#include "base/hash.h"
#include "export/report.h"
#include "pprof/encode.h"

static struct sm_error *add(void *message, const void *bytes, size_t size)
{
	sm_buf_add(message, bytes, size);
	return NULL;
}

/* What goes into the file. `profile` borrows all but its events, cells and transitions. */
struct selection {
	struct sm_profile profile;
	struct sm_profile *rebuilt; /* the tree of a filtered view, if there is one */
	struct sm_view *view;
	struct sm_map nodes_by_leaf;
	sm_node_id elsewhere; /* where a transition from a dropped stack comes from */
};

static bool changes_stacks(const struct sm_view_opts *opts)
{
	return opts->focus.count || opts->ignore.count || sm_view_removes_frames(opts) || opts->rename;
}

static struct sm_error *add_row(struct selection *selection, sm_row_id row, sm_node_id *nodes)
{
	const struct sm_view *view = selection->view;
	const struct sm_label *label = sm_view_label(view, row);
	struct sm_frame frame = { .flags = label->flags };
	struct sm_span spare;
	sm_frame_id id;
	size_t count;

	if (row != SM_ALL) {
		SM_TRY(sm_profile_intern(selection->rebuilt, label->name, strlen(label->name), &frame.name));
		SM_TRY(sm_profile_intern(selection->rebuilt, label->module, strlen(label->module), &frame.module));
		SM_TRY(sm_profile_add_frame(selection->rebuilt, frame, &id));
		SM_TRY(sm_tree_child(selection->rebuilt->tree, nodes[view->rows.items[row].parent], id, &nodes[row]));
	}

	const struct sm_span *leaves = sm_view_leaves(view, row, SM_SELF, &spare, &count);
	for (size_t i = 0; i < count; i++)
		for (uint32_t leaf = leaves[i].first; leaf < leaves[i].end; leaf++)
			SM_TRY(sm_map_put(&selection->nodes_by_leaf, leaf, nodes[row]));
	return NULL;
}

static struct sm_error *rebuild(struct selection *selection, const struct sm_report *report)
{
	const struct sm_intern *strings = &report->profile->strings;
	struct sm_view_opts opts = report->opts->view;
	SM_AUTO_FREE sm_node_id *nodes = NULL;
	uint32_t id;

	opts.by = SM_BY_PATH;
	SM_TRY(sm_view_new(report->profile, &opts, &selection->view));
	SM_TRY(sm_profile_new(&selection->rebuilt));
	for (uint32_t i = 0; i < sm_intern_count(strings); i++) /* so that the tasks' names keep their ids */
		SM_TRY(sm_intern(&selection->rebuilt->strings, sm_intern_get(strings, i),
				 strings->entries.items[i].size, &id));
	SM_TRY_ALLOC(nodes = calloc(selection->view->rows.count, sizeof(*nodes)));
	for (sm_row_id row = 0; row < selection->view->rows.count; row++)
		SM_TRY(add_row(selection, row, nodes));
	SM_TRY(sm_profile_add_named_frame(selection->rebuilt, "[filtered out]", SM_FRAME_UNKNOWN, &id));
	SM_TRY(sm_tree_child(selection->rebuilt->tree, SM_ROOT, id, &selection->elsewhere));
	selection->profile.strings = selection->rebuilt->strings;
	selection->profile.frames = selection->rebuilt->frames;
	selection->profile.tree = selection->rebuilt->tree;
	return NULL;
}

static sm_node_id node_of(const struct selection *selection, sm_node_id node)
{
	return selection->view ? (sm_node_id)sm_map_get(&selection->nodes_by_leaf, node, selection->elsewhere) : node;
}

static struct sm_error *copy_contents(struct selection *selection, const struct sm_report *report, uint32_t *columns)
{
	const struct sm_profile *from = report->profile;
	const struct sm_view *view = selection->view;
	struct sm_profile *profile = &selection->profile;

	sm_vec_each (event, &report->events) {
		SM_TRY(sm_vec_push(&profile->events, from->events.items[*event]));
		columns[*event] = (uint32_t)profile->events.count;
	}
	for (size_t i = 0; i < (view ? view->cells.count : from->cells.count); i++) {
		struct sm_cell cell = view ? view->cells.items[i] : from->cells.items[i];

		if (!columns[cell.event])
			continue;
		cell.node = node_of(selection, cell.node);
		cell.event = columns[cell.event] - 1;
		cell.slice /= from->slices_per_block;
		SM_TRY(sm_vec_push(&profile->cells, cell));
	}
	for (size_t i = 0; i < (view ? view->transitions.count : from->transitions.count); i++) {
		struct sm_transition transition = view ? view->transitions.items[i] : from->transitions.items[i];

		transition.node = node_of(selection, transition.node);
		transition.from_node = node_of(selection, transition.from_node);
		SM_TRY(sm_vec_push(&profile->transitions, transition));
	}
	return sm_profile_finish(profile);
}

static void selection_clear(struct selection *selection)
{
	sm_vec_clear(&selection->profile.events);
	sm_vec_clear(&selection->profile.cells);
	sm_vec_clear(&selection->profile.transitions);
	sm_profile_free(selection->rebuilt);
	sm_view_free(selection->view);
	sm_map_clear(&selection->nodes_by_leaf);
}

static struct sm_error *write_pprof(struct sm_report *report, struct sm_output *output)
{
	SM_SCOPED(selection) selection = { .profile = *report->profile };
	SM_SCOPED(sm_buf) message = { 0 };
	SM_AUTO_FREE uint32_t *columns = calloc(report->profile->events.count + 1, sizeof(*columns)); /* from 1 up */

	memset(&selection.profile.events, 0, sizeof(selection.profile.events));
	memset(&selection.profile.cells, 0, sizeof(selection.profile.cells));
	memset(&selection.profile.transitions, 0, sizeof(selection.profile.transitions));
	SM_TRY_ALLOC(columns);
	if (report->opts->view.callers || report->opts->view.bottom_up)
		return sm_error_new(SM_ERROR_USAGE, "pprof holds stacks from the root down; "
						    "ask for callers or the bottom-up view when you read it");
	if (changes_stacks(&report->opts->view))
		SM_TRY(rebuild(&selection, report));
	SM_TRY(copy_contents(&selection, report, columns));

	uint32_t main_column = report->main_event < report->profile->events.count ? columns[report->main_event] : 0;
	SM_TRY(sm_pprof_encode(&selection.profile, main_column ? main_column - 1 : 0,
			       (struct sm_pprof_sink){ add, &message }));
	return sm_deflate(&message, SM_AS_GZIP, &output->buf);
}

const struct sm_writer sm_writer_pprof = {
	.name = "pprof",
	.extensions = { ".pb.gz", ".pprof", ".pb" },
	.is_binary = true,
	.stores_profile = true,
	.write = write_pprof,
};
