#include "export/diff/summary_selfprofile.h"

#include <math.h>

#include "base/text.h"

#define NAME_WIDTH 32
#define DEFAULT_CRATES 20

static const struct sm_column plain_number = { .unit = "count", .better = SM_BETTER_LOWER };

static void put_change(struct sm_page *page, const struct sm_column *column, struct sm_change change)
{
	enum sm_style style = sm_cells_style(column, &change);

	if (style == SM_DIM && change.change != 0)
		style = SM_PLAIN;
	sm_cells_value(sm_page_cell(page, style), column, change.change, true, change.is_exact);
}

static void write_queries(struct sm_page *page, struct sm_comparison *comparison, const struct sm_ranking *ranking)
{
	const struct sm_table *extra = &comparison->runs->extra;
	const struct sm_event *event = comparison->runs->profile->events.items;
	const struct sm_column counter = { .unit = event->unit, .better = SM_BETTER_LOWER };

	sm_page_heading(page, "Change in every column");
	sm_page_column(page, "self", SM_PAGE_NUMBER);
	sm_vec_each (column, &extra->columns) {
		const char *underscore = strchr(column->name, '_');

		sm_page_column(page, underscore ? underscore + 1 : column->name, SM_PAGE_NUMBER);
	}
	sm_page_column(page, "label", SM_PAGE_NAME);
	sm_vec_each (ranked, &ranking->best) {
		const char *name = sm_view_label(comparison->view, ranked->row)->name;

		put_change(page, comparison->columns.items, *sm_comparison_row(comparison, ranked->row, SM_SELF));
		for (size_t i = 0; i < extra->columns.count; i++)
			put_change(page, extra->columns.items[i].is_counter ? &counter : &plain_number,
				   sm_table_find(extra, name) ? sm_comparison_extra(comparison, name, i)
							      : sm_change_untested(NAN, NAN, NAN));
		sm_page_cell(page, SM_PLAIN);
	}

	size_t room = sm_page_room(page);
	for (size_t i = 0; i < ranking->best.count; i++)
		sm_cells_path(sm_page_last_cell(page, i), comparison->view, ranking->best.items[i].row, room);
	sm_page_end_table(page);
}

static void write_artifacts(struct sm_page *page, struct sm_comparison *comparison)
{
	const struct sm_table *artifacts = &comparison->runs->artifacts;

	sm_page_heading(page, "Artifact sizes (files in bytes)");
	sm_page_column(page, "", SM_PAGE_NAME);
	sm_cells_change_columns(page);
	for (uint32_t row = 0; row < sm_intern_count(&artifacts->rows); row++) {
		const char *name = sm_intern_get(&artifacts->rows, row);
		struct sm_change change = sm_comparison_artifact(comparison, name);

		sm_text_fit(sm_page_cell(page, SM_PLAIN), name, NAME_WIDTH);
		sm_cells_change(page, &plain_number, &change, NULL);
	}
	sm_page_end_table(page);
}

struct crate {
	const struct sm_diff_part *part;
	struct sm_change change;
	const char *note;
	sm_row_id leading; /* SM_ALL if nothing differs */
};

static int by_change(const void *first, const void *second)
{
	const struct crate *a = first, *b = second;
	int order = SM_COMPARE(fabs(b->change.change), fabs(a->change.change));

	return order ? order : strcmp(a->part->name, b->part->name);
}

static struct sm_error *describe_crate(const struct sm_diff_part *part, struct crate *crate)
{
	SM_SCOPED(sm_ranking) ranking = sm_ranking_of_top(1);

	*crate = (struct crate){ .part = part, .change = *sm_comparison_row(part->comparison, SM_ALL, SM_TOTAL) };
	crate->note = sm_presence_note(sm_comparison_presence(part->comparison));
	SM_TRY(sm_rank_changes(part->comparison, 0, &ranking));
	if (ranking.best.count && ranking.best.items->keys[SM_KEY_SIZE] > 0)
		crate->leading = ranking.best.items->row;
	return NULL;
}

static struct sm_error *write_crates(struct sm_page *page, const struct sm_compared *diff)
{
	SM_AUTO_FREE SM_VEC(struct crate) crates = { 0 };
	size_t limit = diff->opts->has_top ? diff->opts->top : DEFAULT_CRATES;

	SM_TRY(sm_vec_resize(&crates, diff->parts.count));
	for (size_t i = 0; i < crates.count; i++)
		SM_TRY(describe_crate(&diff->parts.items[i], &crates.items[i]));
	sm_vec_sort(&crates, by_change);
	if (limit && limit < crates.count) {
		sm_page_heading(page, "The %zu crates of %zu that differ most", limit, crates.count);
		crates.count = limit;
	} else {
		sm_page_heading(page, "By crate");
	}
	sm_page_column(page, "", SM_PAGE_NAME);
	sm_cells_change_columns(page);
	sm_page_column(page, "most of all in", SM_PAGE_NAME);
	sm_vec_each (crate, &crates) {
		sm_text_fit(sm_page_cell(page, SM_PLAIN), crate->part->name, NAME_WIDTH);
		sm_cells_change(page, crate->part->comparison->columns.items, &crate->change, crate->note);
		sm_cells_path(sm_page_cell(page, SM_PLAIN), crate->part->comparison->view, crate->leading, NAME_WIDTH);
	}
	sm_page_end_table(page);
	return NULL;
}

struct sm_error *sm_summarize_selfprofiles(struct sm_page *page, const struct sm_compared *diff,
					   const struct sm_ranking *ranking)
{
	if (diff->runs->extra.columns.count && diff->comparison->view->by == SM_BY_FUNCTION)
		write_queries(page, diff->comparison, ranking);
	if (sm_intern_count(&diff->runs->artifacts.rows))
		write_artifacts(page, diff->comparison);
	return diff->parts.count ? write_crates(page, diff) : NULL;
}
