/* Headings, sentences and tables, drawn for a terminal or as Markdown. Text from inputs stays text in both. */
#pragma once

#include "export/table/grid.h"

enum sm_page_kind { SM_PAGE_NUMBER, SM_PAGE_WORD, SM_PAGE_NAME };

struct sm_page_cell {
	size_t text; /* its place in the page's `texts` */
	enum sm_style style;
};

struct sm_page_column {
	enum sm_page_kind kind;
	size_t width;
};

/** Appends to `out`, which also remembers if memory ran out. */
struct sm_page {
	struct sm_buf *out;
	bool is_markdown, color;
	unsigned width;

	SM_VEC(struct sm_page_column) columns;
	SM_VEC(struct sm_page_cell) cells;
	struct sm_buf texts;
};

static inline struct sm_page sm_page_make(struct sm_buf *out, bool is_markdown, bool color, unsigned width)
{
	return (struct sm_page){ out, is_markdown, color, width ?: 100 };
}

SM_PRINTF(2, 3) void sm_page_heading(struct sm_page *page, const char *format, ...);
SM_PRINTF(3, 4) void sm_page_sentence(struct sm_page *page, enum sm_style style, const char *format, ...);

/** An indented line, or an item of a list. */
void sm_page_item(struct sm_page *page, const char *label, const char *text, bool is_code);

/** A table is all its columns, then its cells line by line, then sm_page_end_table(). */
void sm_page_column(struct sm_page *page, const char *title, enum sm_page_kind kind);

/** Starts a cell. Append its text to the returned buffer. */
struct sm_buf *sm_page_cell(struct sm_page *page, enum sm_style style);

/** How wide a last column may be, after those that have their cells. */
size_t sm_page_room(struct sm_page *page);

/** Replaces the text of the last column in @line, counted from 0 below the titles. */
struct sm_buf *sm_page_last_cell(struct sm_page *page, size_t line);

void sm_page_end_table(struct sm_page *page);

void sm_page_clear(struct sm_page *page);
