#include "export/table/memory.h"

#include "analysis/overview/roles.h"
#include "base/file.h"
#include "base/text.h"
#include "export/table/names.h"

#define WORTH_NAMING 0.1 /* of a row */
#define NEARLY_ALL 0.9
#define WORTH_EXPLAINING 0.02 /* of all contention */

enum { USUAL_ROWS = 15, NAME_WIDTH = 40, FUNCTION_WIDTH = 28, MOST_CALLERS = 3 };
enum { MOST_LINES = 3, FEWEST_CONTENDED = 3, MOST_USERS = 8 };

static double cost_of(const struct sm_report *report, sm_row_id row)
{
	return (double)sm_view_amount(report->callers, row, SM_TOTAL, report->main_event).value;
}

/* The heaviest child of @row that comes after @before in that order; 0 if there is none. */
static sm_row_id next_heaviest(const struct sm_report *report, sm_row_id row, sm_row_id before)
{
	const struct sm_row *rows = report->callers->rows.items;
	sm_row_id best = 0;

	for (sm_row_id child = row + 1; child < rows[row].end; child = rows[child].end) {
		int order = before ? SM_COMPARE(cost_of(report, before), cost_of(report, child))
					     ?: SM_COMPARE(child, before)
				   : 1;

		if (order > 0 && !(sm_view_label(report->callers, child)->flags & SM_FRAME_THREAD) &&
		    (!best || cost_of(report, child) > cost_of(report, best)))
			best = child;
	}
	return best;
}

/* An atomic operation or a memcpy says less than the function that nearly all of it comes from. */
static sm_row_id own_function(const struct sm_report *report, sm_row_id row)
{
	for (sm_row_id at = row; at && cost_of(report, at) >= NEARLY_ALL * cost_of(report, row);
	     at = next_heaviest(report, at, 0)) {
		const struct sm_label *label = sm_view_label(report->callers, at);

		if (!(label->flags & (SM_FRAME_KERNEL | SM_FRAME_UNKNOWN)) &&
		    !sm_is_library_function(label->module, label->name))
			return at;
	}
	return row;
}

static void add_touchers(const struct sm_report *report, sm_row_id top, size_t room, struct sm_buf *out)
{
	sm_row_id child = 0;

	for (unsigned shown = 0; top && shown < MOST_CALLERS && (child = next_heaviest(report, top, child)); shown++) {
		double share = cost_of(report, child) / cost_of(report, top);
		size_t start = out->size;

		if (shown && !(share >= WORTH_NAMING))
			return;
		sm_buf_puts(out, shown ? ", " : SM_CALLED_BY);
		sm_fit_function(out, sm_view_label(report->callers, own_function(report, child))->name, FUNCTION_WIDTH);
		if (share < NEARLY_ALL)
			sm_buf_printf(out, " (%.0f%%)", 100 * share);
		if (sm_text_width(sm_buf_text(out)) > room) {
			sm_buf_truncate(out, start);
			return;
		}
	}
}

static struct sm_error *list_rows(struct sm_report *report, sm_row_list *rows)
{
	const struct sm_report_opts *opts = report->opts;
	double all = (double)sm_view_amount(report->view, SM_ALL, SM_TOTAL, report->main_event).value;
	size_t top = opts->has_top || opts->top ? opts->top : USUAL_ROWS, kept = 0;

	SM_TRY(sm_report_rows(report, top ? top + 2 : 0, rows));
	sm_vec_each (row, rows) {
		const char *name = sm_view_label(report->view, *row)->name;
		double part = (double)sm_view_amount(report->view, *row, SM_SELF, report->main_event).value;

		if ((!top || kept < top) && 100 * part >= opts->min_percent * all &&
		    strcmp(name, SM_OTHER_LINES_NAME) != 0 && (part > 0 || strcmp(name, SM_NO_ADDRESS_NAME) != 0))
			rows->items[kept++] = *row;
	}
	rows->count = kept;
	return NULL;
}

static void write_heading(const struct sm_report *report, const sm_row_list *rows, struct sm_buf *out)
{
	double all = (double)sm_view_amount(report->view, SM_ALL, SM_TOTAL, report->main_event).value, held = 0;
	SM_SCOPED(sm_buf) line = { 0 };

	sm_vec_each (row, rows)
		held += (double)sm_view_amount(report->view, *row, SM_SELF, report->main_event).value;
	sm_buf_printf(&line, "%s by %s",
		      report->view->by == SM_BY_DATA	? "Data"
		      : report->view->by == SM_BY_LEVEL ? "Levels"
							: "Cache lines",
		      report->sort_metric != SM_NONE ? report->metrics->list.items[report->sort_metric].name
						     : report->profile->events.items[report->main_event].name);
	if (held < 0.995 * all)
		sm_buf_printf(&line, " (these %zu hold %.0f%%; --top N shows more)", rows->count, 100 * held / all);
	sm_buf_putc(out, '\n');
	sm_write_wrapped(report, SM_BOLD, &line, out);
}

static struct sm_error *write_rows(struct sm_report *report, const sm_row_list *rows, struct sm_sheet_notes *notes,
				   struct sm_buf *out)
{
	SM_SCOPED(sm_grid) grid = sm_grid_make(report->opts->color, sm_report_width(report));
	SM_SCOPED(sm_buf) text = { 0 };

	write_heading(report, rows, out);
	SM_TRY(sm_sheet_add_columns(&(struct sm_sheet){ report, *rows, SM_SELF, .notes = notes }, &grid));
	sm_grid_fit(&grid, SM_MIN(NAME_WIDTH, grid.width / 2), &notes->hidden);
	sm_buf_printf(&text, "%s" SM_CALLED_BY "touched by", sm_by_name(report->view->by));
	sm_grid_write_headings(&grid, sm_buf_text(&text), out);
	for (size_t i = 0; i < rows->count; i++) {
		size_t room = SM_MAX(grid.width - SM_MIN(grid.width, grid.used), FUNCTION_WIDTH / 2);

		sm_grid_write_row(&grid, i, out);
		sm_buf_truncate(&text, 0);
		sm_text_fit(&text, sm_view_label(report->view, rows->items[i])->name, room);
		sm_buf_puts(out, sm_buf_text(&text));
		room -= sm_text_width(sm_buf_text(&text));
		sm_buf_truncate(&text, 0);
		add_touchers(report, report->callers_of[rows->items[i]], room, &text);
		sm_styled(out, grid.color, SM_DIM, sm_buf_text(&text));
		sm_buf_putc(out, '\n');
	}
	return sm_buf_check(&text);
}

/* The users of the same bytes from the same place, in any thread. */
struct use {
	const struct sm_line_user *first;
	size_t threads;
	uint64_t sums[3];
};
typedef SM_VEC(struct use) uses;

static int heaviest_first(const void *a, const void *b)
{
	const struct use *x = a, *y = b;

	return SM_COMPARE(y->sums[0] + y->sums[2], x->sums[0] + x->sums[2]) ?: SM_COMPARE(x->first, y->first);
}

static int in_order(const void *a, const void *b)
{
	return SM_COMPARE(((const struct use *)a)->first, ((const struct use *)b)->first);
}

static struct sm_error *list_uses(const struct sm_contended_line *line, uses *list, size_t *left_out)
{
	for (const struct sm_line_user *user = line->users; user < line->users + line->user_count; user++) {
		const struct sm_line_user *first = list->count ? sm_vec_last(list).first : NULL;

		if (!first || first->offset != user->offset || first->data != user->data || first->place != user->place)
			SM_TRY(sm_vec_push(list, (struct use){ user }));

		struct use *use = &sm_vec_last(list);
		use->threads++;
		use->sums[0] += user->contended;
		use->sums[1] += user->loads;
		use->sums[2] += user->stores;
	}
	sm_vec_sort(list, heaviest_first);
	*left_out = list->count - SM_MIN(list->count, MOST_USERS);
	list->count -= *left_out;
	sm_vec_sort(list, in_order);
	return NULL;
}

static void describe_use(const struct sm_profile *profile, const struct use *use, struct sm_buf *out)
{
	const struct sm_line_user *user = use->first;

	sm_buf_printf(out, "%s" SM_CALLED_BY, sm_profile_string(profile, user->data));
	sm_fit_function(out, user->place ? sm_profile_string(profile, user->place->name) : "[unknown]", FUNCTION_WIDTH);
	if (user->place && user->place->line)
		sm_buf_printf(out, " %s:%u", sm_basename(sm_profile_string(profile, user->place->file)),
			      user->place->line);
}

static struct sm_error *add_use_columns(const struct sm_report *report, const uses *list, struct sm_grid *grid)
{
	bool has_hitm = sm_profile_find_event(report->profile, SM_HITM_NAME) != SM_NONE;
	const char *const headings[] = { has_hitm ? SM_HITM_NAME : "from peer", "loads", "stores" };

	sm_buf_puts(&grid->text, "byte");
	SM_TRY(sm_grid_add_column(grid, false));
	sm_vec_each (use, list) {
		sm_buf_printf(&grid->text, "+%u", use->first->offset);
		SM_TRY(sm_grid_add_cell(grid, SM_BOLD));
	}
	for (size_t column = 0; column < SM_COUNT(headings); column++) {
		sm_buf_puts(&grid->text, headings[column]);
		SM_TRY(sm_grid_add_column(grid, column));
		sm_vec_each (use, list) {
			sm_text_quantity(&grid->text, (double)use->sums[column], "");
			SM_TRY(sm_grid_add_cell(grid, SM_PLAIN));
		}
	}
	sm_buf_puts(&grid->text, "thread");
	SM_TRY(sm_grid_add_column(grid, false));
	sm_vec_each (use, list) {
		if (use->threads > 1) {
			sm_buf_printf(&grid->text, "%zu threads", use->threads);
		} else {
			sm_text_printable(&grid->text, sm_profile_string(report->profile, use->first->task->name));
			sm_buf_printf(&grid->text, " %d", use->first->task->tid);
		}
		SM_TRY(sm_grid_add_cell(grid, SM_PLAIN));
	}
	return NULL;
}

static struct sm_error *write_line(const struct sm_report *report, const struct sm_contended_line *line,
				   struct sm_buf *out)
{
	static const char *const titles[] = { "Contention", "False sharing", "True sharing", "False and true sharing",
					      "Probably true sharing" };
	SM_SCOPED(sm_grid) grid = sm_grid_make(report->opts->color, sm_report_width(report));
	SM_SCOPED(sm_buf) text = { 0 };
	SM_AUTO_FREE uses list = { 0 };
	size_t left_out;

	SM_TRY(list_uses(line, &list, &left_out));
	SM_TRY(add_use_columns(report, &list, &grid));
	sm_grid_fit(&grid, NAME_WIDTH, &text);
	sm_buf_truncate(&text, 0);
	sm_buf_printf(&text, "%s on %s: %.0f%% of all contention", titles[line->kind], line->name,
		      100 * (double)line->contended / (double)report->sharing.contended);
	sm_buf_putc(out, '\n');
	sm_write_wrapped(report, SM_BOLD, &text, out);
	sm_grid_write_headings(&grid, "data" SM_CALLED_BY "touched at", out);
	for (size_t i = 0; i < list.count; i++) {
		describe_use(report->profile, &list.items[i], &text);
		sm_grid_write_row(&grid, i, out);
		sm_text_fit(out, sm_buf_text(&text),
			    SM_MAX(grid.width - SM_MIN(grid.width, grid.used), FUNCTION_WIDTH / 2));
		sm_buf_putc(out, '\n');
		sm_buf_truncate(&text, 0);
	}
	if (left_out)
		sm_buf_printf(out, "  and %zu lighter ones, which --format json has\n", left_out);
	sm_sharing_advise(report->profile, line, &text);
	sm_write_wrapped(report, SM_PLAIN, &text, out);
	return NULL;
}

static struct sm_error *write_contention(const struct sm_report *report, struct sm_buf *out)
{
	const struct sm_sharing *sharing = &report->sharing;
	SM_SCOPED(sm_ranking) ranking = sm_ranking_of_top(MOST_LINES);
	SM_SCOPED(sm_buf) text = { 0 };

	for (sm_row_id row = 1; row < report->view->rows.count; row++) {
		const struct sm_contended_line *line = sm_sharing_line(sharing, sm_view_label(report->view, row)->name);

		if (line && line->contended >= FEWEST_CONTENDED &&
		    (double)line->contended >= WORTH_EXPLAINING * (double)sharing->contended)
			SM_TRY(sm_ranking_add(&ranking, (struct sm_ranked){ { (double)line->contended },
									    (uint32_t)(line - sharing->lines.items) }));
	}
	sm_ranking_settle(&ranking);
	sm_vec_each (ranked, &ranking.best)
		SM_TRY(write_line(report, &sharing->lines.items[ranked->row], out));
	if (ranking.best.count)
		return NULL;
	sm_buf_puts(&text, sharing->contended || sm_profile_find_event(report->profile, SM_HITM_NAME) != SM_NONE
				   ? "No line stands out as contended."
				   : "These samples do not say whether another core had a line, so they cannot show "
				     "false sharing.");
	sm_buf_putc(out, '\n');
	sm_write_wrapped(report, SM_PLAIN, &text, out);
	return NULL;
}

static void write_next_steps(const struct sm_report *report, const sm_row_list *rows, struct sm_buf *out)
{
	uint32_t hitm = sm_profile_find_event(report->profile, SM_HITM_NAME);
	const char *name = rows->count ? sm_view_label(report->view, rows->items[0])->name : SM_NO_ADDRESS_NAME;

	/* An address is another in the next run. */
	if (!report->opts->again.command || !strcmp(name, SM_NO_ADDRESS_NAME) ||
	    (report->view->by == SM_BY_CACHELINE && !report->opts->again.is_kept))
		return;

	SM_AUTO_FREE char *word =
		strndup(name, report->view->by == SM_BY_CACHELINE ? strcspn(name, " ") : strlen(name));
	sm_buf_putc(out, '\n');
	sm_write_command(report, "Try:", "--by path --touching", word, out);
	if (report->view->by != SM_BY_CACHELINE && hitm != SM_NONE && report->profile->events.items[hitm].total)
		sm_write_command(report, " or:", "--by cacheline", NULL, out);
	else if (report->view->by == SM_BY_DATA && sm_profile_find_event(report->profile, SM_LATENCY_NAME) != SM_NONE)
		sm_write_command(report, " or:", "--by level", NULL, out);
}

struct sm_error *sm_memory_table_write(struct sm_report *report, struct sm_sheet_notes *notes, struct sm_buf *out)
{
	SM_AUTO_FREE sm_row_list rows = { 0 };

	SM_TRY(list_rows(report, &rows));
	SM_TRY(write_rows(report, &rows, notes, out));
	sm_sheet_write_notes(report, notes, out);
	if (report->view->by == SM_BY_CACHELINE)
		SM_TRY(write_contention(report, out));
	write_next_steps(report, &rows, out);
	return sm_buf_check(out);
}
