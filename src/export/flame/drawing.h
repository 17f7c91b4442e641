/* Lays out a call tree as a flame graph and writes it as SVG, with no script. */
#pragma once

#include "analysis/view.h"
#include "base/output.h"
#include "export/flame/colors.h"
#include "export/flame/heading.h"

enum sm_mark { SM_MARK_NONE, SM_MARK_FEW, SM_MARK_SMEARED, SM_MARK_NEW, SM_MARK_VANISHED };

/** A frame's fill, and the pattern over it. */
struct sm_look {
	uint32_t color;
	enum sm_mark mark;
};

struct sm_legend_key {
	const char *text;
	struct sm_look look;
};

/** Everything is borrowed. */
struct sm_drawing {
	const struct sm_view *view;
	const struct sm_warnings *warnings;
	const char *title, *subtitle;
	const struct sm_heading_notes *notes;
	const char *ramp_title; /* NULL: no ramp */
	const char *ramp_ends[2], *ramp_ticks[SM_RAMP_STOPS];
	struct sm_legend_key keys[8];
	size_t key_count;
	/** A row's width, in sm_drawing_scope(). */
	double (*weigh)(void *context, sm_row_id row);
	/** Appends the lines that follow the name in the row's tooltip, each after a newline. */
	struct sm_look (*describe)(void *context, sm_row_id row, struct sm_buf *out);
	void *context;
};

/** The rows of a flat view lie side by side, so only their self amounts fit. */
static inline enum sm_scope sm_drawing_scope(const struct sm_view *view, sm_row_id row)
{
	return view->is_tree || row == SM_ALL ? SM_TOTAL : SM_SELF;
}

/** Appends @text, which has no control characters but newlines, as text of XML or HTML. */
void sm_xml_text(struct sm_buf *out, const char *text);

struct sm_error *sm_drawing_write(const struct sm_drawing *drawing, struct sm_output *output);
