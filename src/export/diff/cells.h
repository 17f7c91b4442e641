/* Changes and paths as the cells of a table. */
#pragma once

#include "analysis/compare/comparison.h"
#include "export/table/page.h"

/** Appends a value of @column, with a sign if @is_change. */
void sm_cells_value(struct sm_buf *out, const struct sm_column *column, double value, bool is_change, bool is_exact);

/** Appends a change as a percentage, or as it is where a side is 0. */
void sm_cells_brief(struct sm_buf *out, const struct sm_column *column, const struct sm_change *change);

/** "LOW to HIGH": in percent, or in the column's unit if a side is 0. */
void sm_cells_interval(struct sm_buf *out, const struct sm_column *column, const struct sm_change *change);

enum sm_style sm_cells_style(const struct sm_column *column, const struct sm_change *change);

/** The columns from "base" to "verdict". */
void sm_cells_change_columns(struct sm_page *page);

/** The cells of those columns. @note stands in for the relative change where there is none; it may be NULL. */
void sm_cells_change(struct sm_page *page, const struct sm_column *column, const struct sm_change *change,
		     const char *note);

/** Appends a row's name, then as many of the frames above it as fit in @width. */
void sm_cells_path(struct sm_buf *out, const struct sm_view *view, sm_row_id row, size_t width);

/** "new", "vanished" or NULL. */
const char *sm_presence_note(enum sm_presence presence);

static inline bool sm_change_is_same(const struct sm_change *change)
{
	return change->is_exact && change->change == 0;
}

/** The name of its verdict, or "same" for an exact count that has not changed. */
const char *sm_cells_verdict(const struct sm_change *change);

#define SM_NOISE_IS_UNKNOWN \
	"No verdict on what is sampled or timed: with one run on a side, run-to-run noise is unknown."
