/* Columns of short cells, as wide as their content, followed by a column of names that takes the rest. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

enum sm_style { SM_PLAIN, SM_BOLD, SM_DIM, SM_BAD, SM_GOOD };

struct sm_grid_cell {
	const char *text, *note; /* the note, such as an interval, is dimmed and aligned on its own */
	enum sm_style style;
};

struct sm_grid_column {
	const char *heading;
	bool is_optional; /* hidden if the names would otherwise be cut */
	bool is_hidden;
	size_t width, note_width;
	SM_VEC(struct sm_grid_cell) cells;
};

/** Running out of memory is remembered in `text`. */
struct sm_grid {
	bool color;
	size_t width;
	SM_VEC(struct sm_grid_column) columns;
	struct sm_buf text, note; /* the next cell or heading is built here */
	struct sm_arena arena;
	size_t used; /* by the columns that are shown; set by sm_grid_fit() */
};

static inline struct sm_grid sm_grid_make(bool color, size_t width)
{
	return (struct sm_grid){ .color = color, .width = width };
}

/** Starts a column whose heading is in `text`. */
struct sm_error *sm_grid_add_column(struct sm_grid *grid, bool is_optional);

/** Adds `text` and `note` to the latest column. */
struct sm_error *sm_grid_add_cell(struct sm_grid *grid, enum sm_style style);

/** Hides columns from the right until names that want @name_width fit. Appends their headings to @hidden. */
void sm_grid_fit(struct sm_grid *grid, size_t name_width, struct sm_buf *hidden);

/** Appends one or two whole lines. */
void sm_grid_write_headings(const struct sm_grid *grid, const char *name_heading, struct sm_buf *out);

/** Appends the cells of a row, `used` columns wide, and no line end. */
void sm_grid_write_row(const struct sm_grid *grid, size_t row, struct sm_buf *out);

void sm_grid_clear(struct sm_grid *grid);

/** Appends printable @text, in a style if @color. */
void sm_styled(struct sm_buf *out, bool color, enum sm_style style, const char *text);
