#include "tui/draw.h"

#include <math.h>

#include "base/text.h"
#include "export/flame/figures.h"
#include "export/flame/heading.h"
#include "tui/screen.h"

enum {
	FIRST_ROW = 3, /* below the tabs and two lines of heads */
	GAP = 2,
	LEAST_COLUMN = 7,
	MOST_COLUMN = 14,
	MOST_FIGURE_NAME = 24,
	LEAST_NAME = 30,
	MOST_FIGURE_LINES = 6,
	FIGURE_WIDTH = 46,
};

static const char *column_name(const struct cli_pane *pane, const struct cli_column *column)
{
	const struct sm_report *report = pane->report;

	return column->is_metric ? report->metrics->list.items[column->index].name
				 : sm_heading_event(report, column->index)->name;
}

static int column_width(const struct cli_pane *pane, size_t at)
{
	bool shares_head = at < 2 && pane->main_columns == 2;
	int width = shares_head ? 0 : (int)sm_text_width(column_name(pane, &pane->columns.items[at]));

	return SM_MAX(LEAST_COLUMN, SM_MIN(width, MOST_COLUMN));
}

/* One past the last column that leaves room for names. */
static size_t columns_end(const struct cli_pane *pane)
{
	size_t end = pane->first_column + 1;

	for (int used = column_width(pane, end - 1); end < pane->columns.count; end++) {
		used += GAP + column_width(pane, end);
		if (COLS - used - GAP < SM_MAX(LEAST_NAME, COLS / 3))
			break;
	}
	return end;
}

/* A line for each event and metric, and one for the name. None on a low screen. */
static int figure_lines(const struct cli_pane *pane)
{
	return LINES < 16 ? 0
			  : 1 + SM_MIN((int)(pane->columns.count - pane->main_columns + 1),
				       SM_MIN(MOST_FIGURE_LINES, LINES / 6));
}

size_t cli_draw_rows(const struct cli_pane *pane)
{
	return (size_t)SM_MAX(1, LINES - FIRST_ROW - 1 - figure_lines(pane));
}

static void scroll_to_cursor(struct cli_pane *pane)
{
	size_t rows = cli_draw_rows(pane);

	pane->top = SM_MIN(pane->top, pane->lines.count > rows ? pane->lines.count - rows : 0);
	pane->top = SM_MIN(pane->top, pane->cursor);
	if (pane->cursor >= pane->top + rows)
		pane->top = pane->cursor - rows + 1;
	pane->first_column = 0;
	while (pane->sort < pane->columns.count && pane->sort >= columns_end(pane))
		pane->first_column++;
}

static void draw_heads(const struct cli_pane *pane)
{
	const char *arrow = pane->ascending ? "↑" : "↓";
	attr_t sorted = A_BOLD | COLOR_PAIR(CLI_INK_ACCENT);
	SM_SCOPED(sm_buf) text = { 0 };
	size_t end = columns_end(pane);
	int x = 0;

	for (size_t at = pane->first_column; at < end; x += column_width(pane, at++) + GAP) {
		const struct cli_column *column = &pane->columns.items[at];
		attr_t style = at == pane->sort ? sorted : A_BOLD;

		if (at >= pane->main_columns)
			cli_screen_put_right(1, x, column_width(pane, at), style, column_name(pane, column));
		else if (at + 1 == SM_MIN(end, pane->main_columns))
			cli_screen_put_right(1, 0, x + column_width(pane, at), A_BOLD, column_name(pane, column));
		sm_buf_truncate(&text, 0);
		sm_buf_printf(&text, "%s%s", at == pane->sort ? arrow : "",
			      column->scope == SM_SELF ? "self" : "total");
		cli_screen_put_right(2, x, column_width(pane, at), style, sm_buf_text(&text));
	}
	if (end < pane->columns.count)
		cli_screen_put(1, x, COLS, A_DIM, "> for more columns");
	sm_buf_truncate(&text, 0);
	sm_buf_printf(&text, "%s%s", pane->sort == pane->columns.count ? arrow : "",
		      sm_by_name(pane->report->view->by));
	cli_screen_put(2, x, COLS, pane->sort == pane->columns.count ? sorted : A_BOLD, sm_buf_text(&text));
}

static void add_share(struct sm_buf *out, const struct sm_view *view, sm_row_id row, struct cli_column column)
{
	uint64_t whole = sm_view_amount(view, SM_ALL, SM_TOTAL, column.index).value;
	uint64_t value = sm_view_amount(view, row, column.scope, column.index).value;
	double percent = whole ? 100.0 * (double)value / (double)whole : 0;

	if (!value)
		sm_buf_puts(out, "·");
	else if (percent < 0.05)
		sm_buf_puts(out, "<0.1%");
	else
		sm_buf_printf(out, "%.1f%%", percent);
}

/* Colours only what stands clear of the whole program's value. */
static attr_t metric_style(const struct sm_report *report, uint32_t index, struct sm_estimate estimate)
{
	enum sm_better better = report->metrics->list.items[index].better;
	double usual = sm_estimate_value(report->estimator, SM_ALL, SM_TOTAL, index), margin = fabs(usual) / 10;
	bool above = fmin(estimate.low, estimate.value) > usual + margin;
	bool below = fmax(estimate.high, estimate.value) < usual - margin;

	if (estimate.trust == SM_TRUST_FEW || estimate.trust == SM_TRUST_SMEARED)
		return A_DIM;
	if (!better || above == below)
		return A_NORMAL;
	return COLOR_PAIR(above == (better == SM_BETTER_HIGHER) ? CLI_INK_BETTER : CLI_INK_WORSE);
}

static attr_t add_cell(struct sm_buf *out, const struct sm_report *report, sm_row_id row, struct cli_column column)
{
	if (!column.is_metric) {
		add_share(out, report->view, row, column);
		return A_NORMAL;
	}

	const struct sm_metric *metric = &report->metrics->list.items[column.index];
	struct sm_estimate estimate = sm_estimate(report->estimator, row, column.scope, column.index);
	bool is_bound = isnan(estimate.value) && estimate.high > 0;
	if (is_bound)
		sm_buf_putc(out, '<');
	else if (!isnan(estimate.value) && (estimate.trust == SM_TRUST_FEW || estimate.trust == SM_TRUST_SMEARED))
		sm_buf_putc(out, estimate.trust == SM_TRUST_FEW ? '?' : '~');
	sm_figure(out, (is_bound ? estimate.high : estimate.value) * metric->scale, metric->unit);
	return metric_style(report, column.index, estimate);
}

/* @hidden_depth: the levels of indentation that are scrolled off. */
static void draw_name(const struct cli_pane *pane, struct cli_line line, int y, int x, uint32_t hidden_depth,
		      attr_t style)
{
	const struct sm_view *view = pane->report->view;
	const struct sm_label *label = sm_view_label(view, line.row);
	SM_SCOPED(sm_buf) name = { 0 };

	if (view->is_tree) {
		const char *sign = pane->is_open[line.row] ? "▾ " : "▸ ";

		x += line.depth < hidden_depth ? 0
					       : (int)SM_MIN(line.depth - hidden_depth, (uint32_t)(COLS - x) * 2 / 3);
		sign = cli_pane_has_children(pane, line.row) ? sign : "  ";
		x = cli_screen_put(y, x, 2, style & A_REVERSE, line.depth < hidden_depth ? "« " : sign);
	}
	sm_text_fit_symbol(&name, label->name, (size_t)SM_MAX(1, COLS - x));
	x = cli_screen_put(y, x, COLS, style, sm_buf_text(&name)) + GAP;
	if (x + (int)sm_text_width(basename(label->module)) <= COLS)
		cli_screen_put(y, x, COLS, style & A_REVERSE ?: A_DIM, basename(label->module));
}

static void draw_line(const struct cli_pane *pane, size_t place, const char *search)
{
	struct cli_line line = pane->lines.items[place];
	attr_t cursor = place == pane->cursor ? A_REVERSE : A_NORMAL;
	bool found = *search && strcasestr(sm_view_label(pane->report->view, line.row)->name, search);
	int y = FIRST_ROW + (int)(place - pane->top), x = 0;
	SM_SCOPED(sm_buf) text = { 0 };

	cli_screen_bar(y, cursor, "");
	for (size_t at = pane->first_column, end = columns_end(pane); at < end; x += column_width(pane, at++) + GAP) {
		sm_buf_truncate(&text, 0);

		attr_t style = add_cell(&text, pane->report, line.row, pane->columns.items[at]);
		cli_screen_put_right(y, x, column_width(pane, at), cursor ?: style, sm_buf_text(&text));
	}

	uint32_t step = (uint32_t)SM_MAX(2, (COLS - x) / 4), depth = pane->lines.items[pane->cursor].depth;
	draw_name(pane, line, y, x, depth < 2 * step ? 0 : (depth / step - 1) * step,
		  cursor | (found ? A_BOLD | A_UNDERLINE : A_NORMAL));
}

static void add_amount(struct sm_buf *out, const struct sm_report *report, sm_row_id row, struct cli_column column)
{
	const struct sm_event *event = &report->profile->events.items[column.index];
	struct sm_amount amount = sm_view_amount(report->view, row, column.scope, column.index);

	sm_text_quantity(out, sm_event_real(event, amount.value), event->unit);
	if (event->weight == SM_WEIGHT_PERIOD || event->weight == SM_WEIGHT_DELTA)
		sm_buf_printf(out, " (%llu sample%s)", (unsigned long long)amount.samples,
			      amount.samples == 1 ? "" : "s");
}

static void draw_figures(const struct cli_pane *pane)
{
	const struct sm_report *report = pane->report;
	enum sm_scope first_scope = report->view->is_inverted ? SM_TOTAL : SM_SELF;
	sm_row_id row = cli_pane_row(pane);
	int y = LINES - 1 - figure_lines(pane), left = SM_MIN(MOST_FIGURE_NAME, COLS / 5) + GAP;
	int width = SM_MIN(FIGURE_WIDTH, (COLS - left) / 2);
	SM_SCOPED(sm_buf) text = { 0 };

	attrset(A_DIM);
	mvhline(y, 0, ACS_HLINE, COLS);
	sm_buf_printf(&text, " %s ", sm_view_label(report->view, row)->name);
	cli_screen_put(y++, 1, COLS - 2, A_BOLD, sm_buf_text(&text));
	for (size_t at = SM_MAX(pane->main_columns - 1, pane->first_column); at < pane->columns.count && y < LINES - 1;
	     at++, y++) {
		struct cli_column column = pane->columns.items[at];

		cli_screen_put(y, 0, left - 1, A_NORMAL, column_name(pane, &column));
		for (column.scope = first_scope; column.scope <= SM_TOTAL; column.scope++) {
			int start = left + (column.scope == first_scope ? 0 : width);
			int x = cli_screen_put(y, start, width, A_DIM, column.scope == SM_SELF ? "self " : "total ");

			sm_buf_truncate(&text, 0);
			if (column.is_metric)
				sm_figure_estimate(&text, &report->metrics->list.items[column.index],
						   sm_estimate(report->estimator, row, column.scope, column.index));
			else
				add_amount(&text, report, row, column);
			cli_screen_put(y, x, start + width - x - 1, A_NORMAL, sm_buf_text(&text));
		}
	}
}

void cli_draw_pane(struct cli_pane *pane, const char *search)
{
	scroll_to_cursor(pane);
	draw_heads(pane);
	for (size_t place = pane->top; place < SM_MIN(pane->lines.count, pane->top + cli_draw_rows(pane)); place++)
		draw_line(pane, place, search);
	if (!pane->lines.count)
		cli_screen_put(FIRST_ROW, 0, COLS, A_NORMAL, "No samples.");
	else if (figure_lines(pane))
		draw_figures(pane);
}
