#include "export/table/drawing.h"

#define USUAL_MIN_PERCENT 1.0

enum { LONGEST_INDENT = 1024 };

struct pending {
	sm_row_id row;
	const char *before_name, *before_children;
};

struct artist {
	struct sm_report *report;
	struct sm_table_drawing *drawing;
	double least; /* of the main event */
	bool hid_some;
	SM_VEC(struct pending) pending;
};

static void artist_clear(struct artist *artist)
{
	sm_vec_clear(&artist->pending);
}

static double total_of(const struct sm_report *report, sm_row_id row)
{
	return (double)sm_view_amount(report->view, row, SM_TOTAL, report->main_event).value;
}

/* An only child stays under its parent, so that long chains of calls do not drift to the right. */
static struct sm_error *queue_children(struct artist *artist, struct pending parent)
{
	const struct sm_view *view = artist->report->view;
	struct sm_arena *arena = &artist->drawing->arena;
	SM_SCOPED(sm_ranking) children = { 0 };
	const char *indent = parent.before_children;

	for (sm_row_id row = parent.row + 1; row < view->rows.items[parent.row].end; row = view->rows.items[row].end) {
		if (total_of(artist->report, row) >= artist->least)
			SM_TRY(sm_ranking_add(&children, sm_report_rank(artist->report, row)));
		else
			artist->hid_some = true;
	}
	sm_ranking_settle(&children);
	if (strlen(indent) > LONGEST_INDENT) /* far more than a table shows */
		indent = strchr(indent + LONGEST_INDENT / 2, ' ');
	for (size_t i = children.best.count; i--;) {
		struct pending child = { children.best.items[i].row, indent, indent };
		bool is_last = i + 1 == children.best.count;

		if (children.best.count > 1) {
			SM_TRY_ALLOC(child.before_name = sm_arena_printf(arena, "%s%s", indent, is_last ? "└ " : "├ "));
			SM_TRY_ALLOC(child.before_children =
					     sm_arena_printf(arena, "%s%s", indent, is_last ? "  " : "│ "));
		}
		SM_TRY(sm_vec_push(&artist->pending, child));
	}
	return NULL;
}

/* The least share that leaves only the @top largest rows. */
static struct sm_error *least_of_top(struct sm_report *report, size_t top, double *least)
{
	SM_SCOPED(sm_ranking) ranking = sm_ranking_of_top(top);

	for (sm_row_id row = 1; row < report->view->rows.count; row++)
		SM_TRY(sm_ranking_add(&ranking, (struct sm_ranked){ { total_of(report, row) }, row }));
	sm_ranking_settle(&ranking);
	*least = ranking.has_cutoff ? SM_MAX(*least, ranking.cutoff.keys[0]) : *least;
	return NULL;
}

struct sm_error *sm_table_drawing_make(struct sm_report *report, struct sm_table_drawing *drawing)
{
	const struct sm_report_opts *opts = report->opts;
	double all = total_of(report, SM_ALL), percent = opts->min_percent > 0 ? opts->min_percent
							 : opts->has_top       ? 0
									       : USUAL_MIN_PERCENT;
	SM_SCOPED(artist) artist = { .report = report, .drawing = drawing, .least = all * percent / 100 };

	if (opts->top)
		SM_TRY(least_of_top(report, opts->top, &artist.least));
	SM_TRY(queue_children(&artist, (struct pending){ SM_ALL, "", "" }));
	while (artist.pending.count && (!opts->top || drawing->rows.count < opts->top)) {
		struct pending next = artist.pending.items[--artist.pending.count];

		SM_TRY(sm_vec_push(&drawing->rows, next.row));
		SM_TRY(sm_vec_push(&drawing->branches, next.before_name));
		SM_TRY(queue_children(&artist, next));
	}
	drawing->min_percent = artist.hid_some ? 100 * artist.least / all : 0;
	return NULL;
}

void sm_table_drawing_clear(struct sm_table_drawing *drawing)
{
	sm_vec_clear(&drawing->rows);
	sm_vec_clear(&drawing->branches);
	sm_arena_clear(&drawing->arena);
}
