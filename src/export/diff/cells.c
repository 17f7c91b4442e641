#include "export/diff/cells.h"

#include <math.h>

#include "base/text.h"
#include "export/table/names.h"

#define ARROW_WIDTH 3
#define LEAST_CALLER_WIDTH 12
#define LARGEST_IN_FULL 1e12

void sm_cells_value(struct sm_buf *out, const struct sm_column *column, double value, bool is_change, bool is_exact)
{
	if (!isfinite(value)) {
		sm_buf_putc(out, '-');
		return;
	}
	if (value < 0 || (is_change && value > 0))
		sm_buf_putc(out, value < 0 ? '-' : '+');
	value = fabs(value) * (column->metric ? column->metric->scale : 1);
	if (value == 0 || (!column->metric && is_exact && value == floor(value) && value < LARGEST_IN_FULL))
		sm_buf_printf(out, "%.0f", value);
	else if (column->metric && value < 1000)
		sm_buf_printf(out, "%.3g", value);
	else
		sm_text_quantity(out, value, column->metric ? "count" : column->unit);
	if (column->metric && !strcmp(column->unit, "%"))
		sm_buf_putc(out, '%');
}

static void put_percent(struct sm_buf *out, double share)
{
	double percent = 100 * share, size = fabs(percent);

	if (size == 0)
		sm_buf_puts(out, "0%");
	else if (isinf(size))
		sm_buf_puts(out, percent < 0 ? "-∞" : "+∞");
	else if (size < 0.005)
		sm_buf_puts(out, percent < 0 ? "-0.00%" : "+0.00%");
	else
		sm_buf_printf(out, "%+.*f%%", (size < 99.95) + (size < 0.995), percent);
}

void sm_cells_brief(struct sm_buf *out, const struct sm_column *column, const struct sm_change *change)
{
	double share = sm_change_relative(change, change->change);

	if (isfinite(share))
		put_percent(out, share);
	else
		sm_cells_value(out, column, change->change, true, change->is_exact);
}

void sm_cells_interval(struct sm_buf *out, const struct sm_column *column, const struct sm_change *change)
{
	struct sm_relative_interval shares = sm_change_relative_interval(change, sm_column_is_signed(column));

	if (isnan(shares.low)) {
		sm_cells_value(out, column, change->low, true, false);
		sm_buf_puts(out, " to ");
		sm_cells_value(out, column, change->high, true, false);
	} else {
		put_percent(out, shares.low);
		sm_buf_puts(out, " to ");
		put_percent(out, shares.high);
	}
}

enum sm_style sm_cells_style(const struct sm_column *column, const struct sm_change *change)
{
	if (change->verdict == SM_UNCLEAR)
		return SM_DIM;
	if (column->better == SM_BETTER_UNKNOWN)
		return SM_PLAIN;
	return (change->verdict == SM_HIGHER) == (column->better == SM_BETTER_HIGHER) ? SM_GOOD : SM_BAD;
}

void sm_cells_change_columns(struct sm_page *page)
{
	static const char *const titles[] = { "base", "new", "change", "relative", "95% interval" };

	for (size_t i = 0; i < SM_COUNT(titles); i++)
		sm_page_column(page, titles[i], SM_PAGE_NUMBER);
	sm_page_column(page, "verdict", SM_PAGE_WORD);
}

void sm_cells_change(struct sm_page *page, const struct sm_column *column, const struct sm_change *change,
		     const char *note)
{
	enum sm_style style = sm_cells_style(column, change), stress = style == SM_DIM ? SM_PLAIN : style;
	double share = sm_change_relative(change, change->change);

	sm_cells_value(sm_page_cell(page, SM_PLAIN), column, change->mean[SM_BASE], false, change->is_exact);
	sm_cells_value(sm_page_cell(page, SM_PLAIN), column, change->mean[SM_NEW], false, change->is_exact);
	sm_cells_value(sm_page_cell(page, SM_PLAIN), column, change->change, true, change->is_exact);

	struct sm_buf *relative = sm_page_cell(page, stress);
	if (isfinite(share))
		put_percent(relative, share);
	else
		sm_buf_puts(relative, note ? note : "-");

	struct sm_buf *interval = sm_page_cell(page, SM_DIM);
	if (change->is_exact || !isfinite(change->low))
		sm_buf_puts(interval, change->is_exact ? "exact" : change->is_partial ? "partial" : "-");
	else
		sm_cells_interval(interval, column, change);
	sm_buf_puts(sm_page_cell(page, style), sm_cells_verdict(change));
}

/* Writes the names of @rows, which lead from a function to its callers, for as long as they fit. */
static void put_chain(struct sm_buf *out, const struct sm_view *view, const sm_row_list *rows, size_t width)
{
	for (size_t at = 0, repeats; at < rows->count && !out->failed; at += repeats) {
		const struct sm_label *label = sm_view_label(view, rows->items[at]);

		for (repeats = 1;
		     at + repeats < rows->count && sm_view_label(view, rows->items[at + repeats]) == label;)
			repeats++;

		size_t reserve = at + repeats == rows->count ? 0 : ARROW_WIDTH + 1,
		       room = width - SM_MIN(width, reserve);
		if (at)
			sm_buf_puts(out, " ← ");
		if (at && room < SM_MIN(strlen(label->name), LEAST_CALLER_WIDTH)) {
			sm_buf_puts(out, "…");
			return;
		}

		size_t start = out->size;
		sm_text_fit_symbol(out, label->name, room);
		if (repeats > 1)
			sm_buf_printf(out, SM_REPEAT_MARK, repeats);
		width -= SM_MIN(width, sm_text_width(sm_buf_text(out) + start) + ARROW_WIDTH);
	}
}

void sm_cells_path(struct sm_buf *out, const struct sm_view *view, sm_row_id row, size_t width)
{
	SM_AUTO_FREE sm_row_list rows = { 0 };
	SM_AUTO(sm_error) *error = sm_view_path(view, row, &rows);

	for (size_t low = 0, high = rows.count; !view->is_inverted && low + 1 < high; low++) {
		sm_row_id outer = rows.items[low];

		rows.items[low] = rows.items[--high];
		rows.items[high] = outer;
	}
	out->failed |= !!error;
	put_chain(out, view, &rows, width);
}

const char *sm_cells_verdict(const struct sm_change *change)
{
	return sm_change_is_same(change) ? "same" : sm_verdict_name(change->verdict);
}

const char *sm_presence_note(enum sm_presence presence)
{
	static const char *const notes[] = { NULL, "new", "vanished" };

	return notes[presence];
}
