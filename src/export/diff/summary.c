/* A comparison for people: what changed overall, then the places that explain it. */
#include <math.h>

#include "base/text.h"
#include "export/diff/summary_selfprofile.h"
#include "export/table/names.h"

#define DEFAULT_ROWS 10
/* A short table is filled up to LEAST_ROWS with unclear changes that are at least WORTH_A_ROW of its largest. */
#define LEAST_ROWS 5
#define WORTH_A_ROW 0.1
#define EVENTS_TO_SETTLE 3
#define NAME_WIDTH 32
#define WRAPS_FROM 60

struct summary {
	struct sm_compared *diff;
	struct sm_comparison *comparison;
	struct sm_page page;
	SM_VEC(struct sm_change) program; /* by column */
	struct sm_change elapsed;
	SM_VEC(struct sm_places) places;
	struct sm_buf text;
};

static void summary_clear(struct summary *summary)
{
	sm_page_clear(&summary->page);
	sm_vec_clear(&summary->program);
	sm_vec_each (places, &summary->places)
		sm_ranking_clear(&places->ranking);
	sm_vec_clear(&summary->places);
	sm_buf_clear(&summary->text);
}

static void write_sides(struct summary *summary)
{
	struct sm_page *page = &summary->page;

	sm_page_column(page, "side", SM_PAGE_WORD);
	sm_page_column(page, "runs", SM_PAGE_NUMBER);
	sm_page_column(page, "of", SM_PAGE_NAME);
	for (enum sm_side side = SM_BASE; side <= SM_NEW; side++) {
		sm_buf_puts(sm_page_cell(page, SM_PLAIN), side == SM_BASE ? "base" : "new");
		sm_buf_printf(sm_page_cell(page, SM_PLAIN), "%u", summary->diff->runs->count[side]);

		size_t room = sm_page_room(page);
		sm_text_fit(sm_page_cell(page, SM_PLAIN), summary->diff->titles[side], room);
	}
	sm_page_end_table(page);
}

static void write_program(struct summary *summary)
{
	struct sm_page *page = &summary->page;

	sm_page_heading(page, "%s%s", sm_diff_whole_name(summary->diff),
			summary->diff->runs->list.count > 2 ? ", mean per run" : "");
	sm_page_column(page, "", SM_PAGE_NAME);
	sm_cells_change_columns(page);
	if (summary->comparison->has_elapsed) {
		sm_buf_puts(sm_page_cell(page, SM_PLAIN), sm_diff_elapsed_name(summary->diff));
		sm_cells_change(page, sm_comparison_column(summary->comparison, SM_ELAPSED_COLUMN), &summary->elapsed,
				NULL);
	}
	for (size_t i = 0; i < summary->program.count; i++) {
		const struct sm_column *column = &summary->comparison->columns.items[i];

		sm_text_fit(sm_page_cell(page, SM_PLAIN), column->name, NAME_WIDTH);
		sm_cells_change(page, column, &summary->program.items[i], NULL);
	}
	sm_page_end_table(page);
}

static size_t rows_to_show(const struct summary *summary, const struct sm_places *places)
{
	const struct sm_ranked *best = places->ranking.best.items;
	size_t count = places->ranking.best.count;

	if (summary->diff->opts->has_top)
		return count;
	for (count = SM_MIN(count, SM_MAX(places->clear, LEAST_ROWS)); count > places->clear; count--)
		if (best[count - 1].keys[SM_KEY_SIZE] > WORTH_A_ROW * best->keys[SM_KEY_SIZE])
			break;
	return count;
}

static void write_rest(struct summary *summary, const struct sm_column *column, struct sm_change rest, size_t rows)
{
	struct sm_page *page = &summary->page;

	sm_cells_value(sm_page_cell(page, SM_DIM), column, rest.mean[SM_BASE], false, rest.is_exact);
	sm_cells_value(sm_page_cell(page, SM_DIM), column, rest.mean[SM_NEW], false, rest.is_exact);
	sm_cells_value(sm_page_cell(page, SM_DIM), column, rest.mean[SM_NEW] - rest.mean[SM_BASE], true, rest.is_exact);
	for (int empty = 0; empty < 3; empty++)
		sm_page_cell(page, SM_DIM);
	sm_buf_printf(sm_page_cell(page, SM_DIM), "%zu more", rows);
}

/* A terminal has little room beside the numbers, so there a path goes on in a second line, as in a report. */
static void write_names(struct sm_page *page, const struct sm_view *view, const struct sm_ranked *best, size_t count)
{
	size_t room = sm_page_room(page);
	bool may_wrap = !page->is_markdown && view->by == SM_BY_PATH && !view->is_inverted && page->width >= WRAPS_FROM;
	SM_AUTO_FREE sm_row_list rows = { 0 };
	SM_AUTO(sm_error) *error = sm_vec_resize(&rows, count);

	for (size_t i = 0; i < rows.count; i++)
		rows.items[i] = best[i].row;
	for (size_t i = 0; i < count; i++) {
		struct sm_buf *cell = sm_page_last_cell(page, i);

		if (may_wrap && !error)
			sm_write_row_name(view, &rows, i,
					  (struct sm_name_space){ page->color, page->width, page->width - room }, cell);
		else
			sm_cells_path(cell, view, best[i].row, room);
	}
}

static void write_places(struct summary *summary, uint32_t index)
{
	struct sm_comparison *comparison = summary->comparison;
	const struct sm_column *column = &comparison->columns.items[index];
	const struct sm_places *places = &summary->places.items[index];
	struct sm_change rest = summary->program.items[index];
	size_t count = rows_to_show(summary, places);
	struct sm_page *page = &summary->page;

	if (!count)
		return;
	sm_page_heading(page,
			places->clear ? "Where %s changed (self)"
				      : "Largest differences in %s (self), none of them clear",
			column->name);
	sm_cells_change_columns(page);
	sm_page_column(page, sm_by_name(comparison->view->by), SM_PAGE_NAME);
	for (size_t i = 0; i < count; i++) {
		sm_row_id row = places->ranking.best.items[i].row;
		struct sm_change change = sm_comparison_row(comparison, row, SM_SELF)[index];

		sm_comparison_row(comparison, row, SM_TOTAL);
		sm_cells_change(page, column, &change, sm_presence_note(sm_comparison_presence(comparison)));
		sm_page_cell(page, SM_PLAIN);
		rest.mean[SM_BASE] -= change.mean[SM_BASE];
		rest.mean[SM_NEW] -= change.mean[SM_NEW];
	}
	for (int side = SM_BASE; side <= SM_NEW; side++)
		if (rest.mean[side] < 1e-13 * summary->program.items[index].mean[side]) /* rounding */
			rest.mean[side] = 0;
	if (!column->metric && count < places->seen)
		write_rest(summary, column, rest, places->seen - count);

	write_names(page, comparison->view, places->ranking.best.items, count);
	sm_page_end_table(page);
}

static bool has_changed(const struct summary *summary, size_t column)
{
	return summary->program.items[column].verdict != SM_UNCLEAR || summary->places.items[column].clear;
}

static const char *brief(struct summary *summary, uint32_t column, const struct sm_change *change)
{
	sm_buf_truncate(&summary->text, 0);
	sm_cells_brief(&summary->text, sm_comparison_column(summary->comparison, column), change);
	return sm_buf_text(&summary->text);
}

static void write_runs_needed(struct summary *summary, uint32_t column)
{
	const struct sm_change *change = &summary->program.items[column];
	const char *name = summary->comparison->columns.items[column].name;
	const unsigned *have = summary->diff->runs->count;

	if (change->verdict != SM_UNCLEAR || !(change->deviation > 0) || change->change == 0)
		return;

	unsigned needed = sm_change_runs_needed(change);
	if (needed)
		sm_page_sentence(
			&summary->page, SM_PLAIN, "If the %s in %s is real, about %u runs a side would settle it.",
			brief(summary, column, change), name, SM_MAX(needed, SM_MIN(have[SM_BASE], have[SM_NEW]) + 1));
	else
		sm_page_sentence(&summary->page, SM_PLAIN,
				 "The %s in %s is far inside the noise: it would take over %d runs a side to settle.",
				 brief(summary, column, change), name, SM_MOST_RUNS_NEEDED);
}

static void write_gate(struct summary *summary, const struct sm_gate *gate)
{
	const struct sm_change *change = &gate->change;
	bool failed = gate->outcome == SM_GATE_FAILED;

	if (gate->outcome != SM_GATE_INCONCLUSIVE) {
		sm_page_sentence(&summary->page, failed ? SM_BAD : SM_GOOD, "%s %s: the change is %s, %s.",
				 failed ? "FAILED" : "Passed", gate->text, brief(summary, gate->column, change),
				 change->verdict == SM_UNCLEAR ? "which is not significant" : "which is significant");
		return;
	}

	SM_SCOPED(sm_buf) measured = { 0 };
	if (!isnan(change->change)) {
		sm_buf_printf(&measured, "the change is %s", brief(summary, gate->column, change));
		if (!isnan(change->level) && !change->is_partial) {
			sm_buf_puts(&measured, " (");
			sm_cells_interval(&measured, sm_comparison_column(summary->comparison, gate->column), change);
			sm_buf_putc(&measured, ')');
		}
		sm_buf_puts(&measured, ", but ");
	}
	sm_page_sentence(&summary->page, SM_BOLD, "Inconclusive %s: %s%s; %s.", gate->text, sm_buf_text(&measured),
			 gate->reason, gate->remedy);
}

static void write_conclusion(struct summary *summary)
{
	struct sm_compared *diff = summary->diff;
	bool any_changed = summary->elapsed.verdict != SM_UNCLEAR, all_exact = true;

	for (size_t i = 0; i < summary->program.count; i++) {
		any_changed |= has_changed(summary, i);
		all_exact &= summary->program.items[i].is_exact;
	}
	if (!any_changed && all_exact)
		sm_page_sentence(&summary->page, SM_PLAIN, "No counter changed.");
	else if (!any_changed && !sm_runs_show_noise(diff->runs))
		sm_page_sentence(&summary->page, SM_PLAIN, SM_NOISE_IS_UNKNOWN);
	else if (!any_changed)
		sm_page_sentence(&summary->page, SM_PLAIN, "No clear change.");
	for (uint32_t i = 0; i < summary->program.count; i++)
		if (i == diff->main_column || i < SM_MIN(summary->comparison->event_columns, EVENTS_TO_SETTLE))
			write_runs_needed(summary, i);
	sm_vec_each (gate, &diff->gates)
		write_gate(summary, gate);
	if (!summary->page.is_markdown)
		return;
	sm_vec_each (warning, &diff->runs->profile->warnings.texts)
		if (!sm_starts_with(*warning, SM_GATE_WARNING))
			sm_page_sentence(&summary->page, SM_PLAIN, "Warning: %s", *warning);
}

static struct sm_error *rank(struct summary *summary)
{
	const struct sm_compared_opts *opts = summary->diff->opts;
	size_t columns = summary->comparison->columns.count;

	SM_TRY(sm_vec_resize(&summary->program, columns));
	memcpy(summary->program.items, sm_comparison_row(summary->comparison, SM_ALL, SM_TOTAL),
	       columns * sizeof(struct sm_change));
	summary->elapsed = sm_comparison_elapsed(summary->comparison);
	SM_TRY(sm_vec_resize(&summary->places, columns));
	return sm_find_places(summary->comparison, opts->has_top ? opts->top : DEFAULT_ROWS, summary->places.items);
}

static struct sm_error *summarize(struct sm_compared *diff, struct sm_output *output, bool is_markdown)
{
	const struct sm_compared_opts *opts = diff->opts;
	SM_SCOPED(summary) summary = { diff, diff->comparison,
				       sm_page_make(&output->buf, is_markdown, opts->color, opts->width) };
	uint32_t lead = diff->main_column;

	SM_TRY(rank(&summary));
	for (uint32_t i = 0; !opts->sort && !has_changed(&summary, lead) && i < summary.program.count; i++)
		lead = has_changed(&summary, i) ? i : lead;
	write_sides(&summary);
	write_program(&summary);
	write_places(&summary, lead);
	for (uint32_t i = 0; i < summary.program.count; i++)
		if (i != lead && (summary.places.items[i].clear ||
				  (has_changed(&summary, i) && i < diff->comparison->event_columns)))
			write_places(&summary, i);
	SM_TRY(sm_summarize_selfprofiles(&summary.page, diff, &summary.places.items[lead].ranking));
	write_conclusion(&summary);
	return sm_buf_check(&output->buf);
}

static struct sm_error *write_table(struct sm_compared *diff, struct sm_output *output)
{
	return summarize(diff, output, false);
}

static struct sm_error *write_markdown(struct sm_compared *diff, struct sm_output *output)
{
	return summarize(diff, output, true);
}

const struct sm_diff_writer sm_diff_writer_table = { .name = "table", .extensions = { ".txt" }, .write = write_table };
const struct sm_diff_writer sm_diff_writer_markdown = { .name = "markdown",
							.extensions = { ".md", ".markdown" },
							.write = write_markdown };
