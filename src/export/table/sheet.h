/* One list of rows in a table: their numbers in a grid, and their names or call paths beside it. */
#pragma once

#include "analysis/excess.h"
#include "export/report.h"
#include "export/table/grid.h"

/** What the sheets of one table have shown, for the notes below them. */
struct sm_sheet_notes {
	bool has_interval, has_few, has_partial, has_smeared, has_samples;
	struct sm_buf hidden; /* columns that did not fit */
};

struct sm_sheet {
	struct sm_report *report;
	sm_row_list rows;
	enum sm_scope scope;
	const char *const *branches;	  /* a drawn tree: what goes before each row's name */
	const struct sm_excesses *excess; /* show these, and only the metric below */
	uint32_t metric;
	struct sm_sheet_notes *notes;
	sm_row_id whole; /* what shares are taken of */
};

struct sm_error *sm_sheet_write(const struct sm_sheet *sheet, struct sm_output *output);

/** Only fills @grid with the sheet's numbers. */
struct sm_error *sm_sheet_add_columns(const struct sm_sheet *sheet, struct sm_grid *grid);

/** Only adds one metric's column. */
struct sm_error *sm_sheet_add_metric(const struct sm_sheet *sheet, struct sm_grid *grid, uint32_t index,
				     bool is_optional);

/** Appends an interval such as "±3%", or why there is none. */
void sm_describe_doubt(struct sm_buf *note, struct sm_estimate estimate, struct sm_sheet_notes *notes);

/** Appends a table's first line: what was measured, for how long, and on which CPU. */
void sm_write_title(const struct sm_report *report, struct sm_buf *out);

/** Appends a command to try: @options, @word unless that is NULL, and the user's own input unless it does not fit. */
void sm_write_command(const struct sm_report *report, const char *lead, const char *options, const char *word,
		      struct sm_buf *out);

void sm_sheet_write_notes(const struct sm_report *report, const struct sm_sheet_notes *notes, struct sm_buf *out);

/** Appends @text as lines that are wrapped at spaces, and empties it. */
void sm_write_wrapped(const struct sm_report *report, enum sm_style style, struct sm_buf *text, struct sm_buf *out);

/** Appends a metric's value for display: scaled, in three or four digits. */
void sm_format_metric(struct sm_buf *out, const struct sm_metric *metric, double value);
