#include "tui/pane.h"

#include <math.h>

struct ranked {
	struct cli_line line;
	bool is_doubtful;
	double key; /* the lowest comes first */
};

typedef SM_VEC(struct ranked) ranked_list;

static struct ranked rank(const struct cli_pane *pane, struct cli_line line)
{
	const struct sm_report *report = pane->report;
	struct ranked ranked = { line, false, report->view->rows.items[line.row].label };

	if (pane->sort < pane->columns.count) {
		const struct cli_column *column = &pane->columns.items[pane->sort];

		if (column->is_metric) {
			struct sm_estimate estimate =
				sm_estimate(report->estimator, line.row, column->scope, column->index);

			ranked.key = estimate.value;
			ranked.is_doubtful = estimate.trust == SM_TRUST_FEW || estimate.trust == SM_TRUST_SMEARED;
		} else {
			ranked.key = (double)sm_view_amount(report->view, line.row, column->scope, column->index).value;
		}
	}
	if (isnan(ranked.key))
		return (struct ranked){ line, true, INFINITY };
	ranked.key *= pane->ascending ? 1 : -1;
	return ranked;
}

static int last_first(const void *left, const void *right)
{
	const struct ranked *a = right, *b = left;

	return SM_COMPARE(a->is_doubtful, b->is_doubtful) ?: SM_COMPARE(a->key, b->key) ?: SM_COMPARE(a->line.row, b->line.row);
}

static struct sm_error *push_children(const struct cli_pane *pane, sm_row_id row, uint32_t depth, ranked_list *pending)
{
	const struct sm_row *rows = pane->report->view->rows.items;
	size_t first = pending->count;

	for (sm_row_id child = row + 1; child < rows[row].end; child = rows[child].end)
		SM_TRY(sm_vec_push(pending, rank(pane, (struct cli_line){ child, depth })));
	if (pending->count > first)
		qsort(pending->items + first, pending->count - first, sizeof(struct ranked), last_first);
	return NULL;
}

/* Lists the children of the rows marked in @is_open, in the order of the screen. */
static struct sm_error *lay_out(const struct cli_pane *pane, const bool *is_open, cli_line_list *lines)
{
	SM_AUTO_FREE ranked_list pending = { 0 };

	lines->count = 0;
	SM_TRY(push_children(pane, SM_ALL, 0, &pending));
	while (pending.count) {
		struct cli_line line = pending.items[--pending.count].line;

		SM_TRY(sm_vec_push(lines, line));
		if (is_open[line.row])
			SM_TRY(push_children(pane, line.row, line.depth + 1, &pending));
	}
	return NULL;
}

static void open_ancestors(const struct cli_pane *pane, bool *is_open, sm_row_id row)
{
	while (row != SM_ALL) {
		row = pane->report->view->rows.items[row].parent;
		is_open[row] = true;
	}
}

struct sm_error *cli_pane_show(struct cli_pane *pane, sm_row_id row)
{
	open_ancestors(pane, pane->is_open, row);
	SM_TRY(lay_out(pane, pane->is_open, &pane->lines));
	pane->cursor = 0;
	sm_vec_each (line, &pane->lines)
		if (line->row == row)
			pane->cursor = (size_t)(line - pane->lines.items);
	return NULL;
}

void cli_pane_open_hot_path(struct cli_pane *pane, sm_row_id row)
{
	const struct sm_view *view = pane->report->view;

	while (cli_pane_has_children(pane, row)) {
		sm_row_id heaviest = row + 1;
		uint64_t most = 0;

		pane->is_open[row] = true;
		for (sm_row_id child = row + 1; child < view->rows.items[row].end;
		     child = view->rows.items[child].end) {
			uint64_t value = sm_view_amount(view, child, SM_TOTAL, pane->report->main_event).value;

			if (value > most) {
				most = value;
				heaviest = child;
			}
		}
		row = heaviest;
	}
}

void cli_pane_sort_by(struct cli_pane *pane, size_t column)
{
	pane->sort = column;
	if (column == pane->columns.count)
		pane->ascending = true;
	else
		pane->ascending =
			pane->columns.items[column].is_metric &&
			pane->report->metrics->list.items[pane->columns.items[column].index].better == SM_BETTER_HIGHER;
}

void cli_pane_flip_scope(struct cli_pane *pane)
{
	for (size_t i = pane->main_columns; i < pane->columns.count && !pane->report->view->is_inverted; i++)
		pane->columns.items[i].scope = pane->columns.items[i].scope == SM_SELF ? SM_TOTAL : SM_SELF;
}

struct sm_error *cli_pane_find(struct cli_pane *pane, const char *text, bool backwards, size_t *place, size_t *count)
{
	const struct sm_view *view = pane->report->view;
	SM_AUTO_FREE bool *matches = calloc(view->labels.count + 1, sizeof(bool));
	SM_AUTO_FREE bool *leads_to_match = calloc(view->rows.count, sizeof(bool));
	SM_AUTO_FREE cli_line_list lines = { 0 };
	SM_AUTO_FREE sm_row_list found = { 0 };
	size_t next = 0;

	SM_TRY_ALLOC(matches && leads_to_match);
	for (size_t i = 0; i < view->labels.count; i++)
		matches[i] = strcasestr(view->labels.items[i].name, text);
	open_ancestors(pane, leads_to_match, cli_pane_row(pane));
	for (sm_row_id row = (sm_row_id)view->rows.count; row-- > 1;)
		leads_to_match[view->rows.items[row].parent] |=
			leads_to_match[row] || matches[view->rows.items[row].label];
	SM_TRY(lay_out(pane, leads_to_match, &lines));
	sm_vec_each (line, &lines) {
		bool is_match = matches[view->rows.items[line->row].label];

		if (line->row == cli_pane_row(pane))
			next = backwards ? found.count - 1 : found.count + is_match;
		if (is_match)
			SM_TRY(sm_vec_push(&found, line->row));
	}
	*count = found.count;
	if (!found.count)
		return NULL;
	next = (next + found.count) % found.count;
	*place = next + 1;
	return cli_pane_show(pane, found.items[next]);
}

static struct sm_error *choose_view(struct cli_pane *pane, enum cli_pane_kind kind, const char *function)
{
	struct sm_view_opts *view = &pane->opts.view;

	if (kind == CLI_CALLERS && function) {
		sm_buf_puts(&pane->function, function);
		view->callers = sm_buf_text(&pane->function);
		view->bottom_up = false;
	} else if (kind == CLI_CALLERS) {
		sm_buf_puts(&pane->function, view->callers ?: "");
		view->bottom_up = !view->callers;
	} else {
		view->callers = NULL;
		view->bottom_up = false;
	}
	/* A flat view that --by chose is shown in the tab of functions. */
	if (kind != CLI_FUNCTIONS)
		view->by = view->by == SM_BY_BRANCH ? SM_BY_BRANCH : SM_BY_PATH;
	else if (view->by == SM_BY_PATH || view->by == SM_BY_BRANCH)
		view->by = SM_BY_FUNCTION;
	return sm_buf_check(&pane->function);
}

static struct sm_error *add_columns(struct cli_pane *pane, enum sm_scope scope)
{
	const struct sm_report *report = pane->report;
	enum sm_scope other = scope == SM_SELF ? SM_TOTAL : SM_SELF;

	SM_TRY(sm_vec_push(&pane->columns, (struct cli_column){ false, report->main_event, scope }));
	if (!report->view->is_inverted)
		SM_TRY(sm_vec_push(&pane->columns, (struct cli_column){ false, report->main_event, other }));
	pane->main_columns = pane->columns.count;
	for (uint32_t i = 0; i < report->metrics->list.count; i++) {
		if (report->metrics->list.items[i].whole_run_only)
			continue;
		if (i == report->sort_metric)
			pane->sort = pane->columns.count;
		SM_TRY(sm_vec_push(&pane->columns, (struct cli_column){ true, i, scope }));
	}
	sm_vec_each (event, &report->events)
		if (*event != report->main_event)
			SM_TRY(sm_vec_push(&pane->columns, (struct cli_column){ false, *event, scope }));
	pane->ascending = report->ascending;
	return NULL;
}

struct sm_error *cli_pane_new(const struct sm_report *origin, enum cli_pane_kind kind, const char *function,
			      struct cli_pane **out)
{
	SM_AUTO(cli_pane) *pane = calloc(1, sizeof(*pane));

	SM_TRY_ALLOC(pane);
	pane->opts = *origin->opts;
	pane->opts.overview = false;
	SM_TRY(choose_view(pane, kind, function));
	SM_TRY(sm_report_new(origin->profile, &pane->opts, &pane->report));
	SM_TRY(add_columns(pane, kind == CLI_FUNCTIONS ? SM_SELF : SM_TOTAL));
	SM_TRY_ALLOC(pane->is_open = calloc(pane->report->view->rows.count, sizeof(bool)));
	if (!pane->opts.view.bottom_up)
		cli_pane_open_hot_path(pane, SM_ALL);
	SM_TRY(cli_pane_show(pane, SM_ALL));
	*out = SM_TAKE(pane);
	return NULL;
}

void cli_pane_free(struct cli_pane *pane)
{
	if (!pane)
		return;
	sm_report_free(pane->report);
	sm_buf_clear(&pane->function);
	sm_vec_clear(&pane->columns);
	sm_vec_clear(&pane->lines);
	free(pane->is_open);
	free(pane);
}
