/* One view in the terminal browser: its rows in order, which of them are open, and the cursor. It draws nothing. */
#pragma once

#include "export/report.h"

enum cli_pane_kind { CLI_TREE, CLI_FUNCTIONS, CLI_CALLERS, CLI_PANE_KINDS };

struct cli_column {
	bool is_metric;
	uint32_t index; /* of the event or metric */
	enum sm_scope scope;
};

struct cli_line {
	sm_row_id row;
	uint32_t depth;
};

typedef SM_VEC(struct cli_line) cli_line_list;

struct cli_pane {
	struct sm_report_opts opts;
	struct sm_report *report;
	struct sm_buf function; /* whose callers these are; empty for those of every function */
	SM_VEC(struct cli_column) columns;
	size_t main_columns; /* the first ones, of the main event: self and total, or for callers only total */
	size_t sort;	     /* a column, or one past the last to sort by name */
	bool ascending;
	bool *is_open;	 /* by row */
	bool was_folded; /* by the user */
	cli_line_list lines;
	size_t cursor, top, first_column;
};

/** Another view of @origin's profile. @function is for CLI_CALLERS, and may be NULL. */
struct sm_error *cli_pane_new(const struct sm_report *origin, enum cli_pane_kind kind, const char *function,
			      struct cli_pane **out);

/** The row under the cursor; SM_ALL if there are none. */
static inline sm_row_id cli_pane_row(const struct cli_pane *pane)
{
	return pane->lines.count ? pane->lines.items[pane->cursor].row : SM_ALL;
}

static inline bool cli_pane_has_children(const struct cli_pane *pane, sm_row_id row)
{
	return pane->report->view->rows.items[row].end > row + 1;
}

/** Lays the lines out again after a change, and puts the cursor on @row, opening the way to it. */
struct sm_error *cli_pane_show(struct cli_pane *pane, sm_row_id row);

/** Opens @row and its heaviest child, and so on down. */
void cli_pane_open_hot_path(struct cli_pane *pane, sm_row_id row);

/** Sorts by a column, the worst or largest first. */
void cli_pane_sort_by(struct cli_pane *pane, size_t column);

/** Switches all but the main columns between self and total. */
void cli_pane_flip_scope(struct cli_pane *pane);

/** Goes to the next or previous row whose name holds @text, open or not. Its @place among @count counts from 1. */
struct sm_error *cli_pane_find(struct cli_pane *pane, const char *text, bool backwards, size_t *place, size_t *count);

void cli_pane_free(struct cli_pane *pane);
SM_DEFINE_AUTO(cli_pane)
