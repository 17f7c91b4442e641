#include "export/table/overview_lists.h"

#include <math.h>

#include "base/text.h"
#include "export/table/names.h"

#define WORTH_A_ROW 0.01
#define TOO_WIDE 0.5	   /* an interval's reach, beyond which a default metric says nothing */
#define NOTABLE_FAULTS 2e4 /* a second, at which they take some percent of the time */
#define NEARLY_ALL 0.9

enum { FEWEST_RUNNING = 3, PLACE_WIDTH = 44, FUNCTION_WIDTH = 44, LINK_WIDTH = 30, TOP_PROCESSES = 3 };

void sm_screen_amount(const struct sm_screen *screen, double amount, struct sm_buf *out)
{
	sm_text_quantity(out, screen->overview->is_time || amount >= 100 ? round(amount) : amount,
			 screen->overview->is_time ? "ns" : "");
}

static bool is_telling(struct sm_estimate estimate)
{
	if (estimate.trust == SM_TRUST_UNKNOWN || (estimate.trust == SM_TRUST_OK && isnan(estimate.low)))
		return !isnan(estimate.value);
	return estimate.trust == SM_TRUST_OK &&
	       fmax(estimate.high - estimate.value, estimate.value - estimate.low) <= TOO_WIDE * fabs(estimate.value);
}

static bool chose_metrics(const struct sm_report *report)
{
	return report->opts->metrics.definitions.count || report->opts->metrics.selected.count;
}

bool sm_screen_shows_metric(const struct sm_screen *screen, uint32_t index)
{
	const struct sm_metric *metric = &screen->report->metrics->list.items[index];
	struct sm_estimate estimate = sm_estimate(screen->report->estimator, SM_ALL, SM_TOTAL, index);

	if (chose_metrics(screen->report))
		return true;
	if (!strcmp(metric->base_name, "page_faults_per_second") && !(estimate.value >= NOTABLE_FAULTS))
		return false;
	return is_telling(estimate);
}

static const char *name_of(const struct sm_screen *screen, sm_string_id name)
{
	return sm_profile_string(screen->report->profile, name);
}

static void add_link(struct sm_screen *screen, struct sm_link link, double before, struct sm_buf *out)
{
	sm_fit_function(out, name_of(screen, link.name), LINK_WIDTH);
	if (link.share < NEARLY_ALL * before)
		sm_buf_printf(out, " (%.0f%%)", 100 * link.share);
}

static size_t width_of(const struct sm_buf *text)
{
	return sm_text_width(sm_buf_text(text));
}

/* As many callers as fit, and in any case the one that is in the user's program. */
static void add_callers(struct sm_screen *screen, const struct sm_place *place, size_t room, struct sm_buf *out)
{
	SM_SCOPED(sm_buf) landmark = { 0 };
	SM_SCOPED(sm_buf) next = { 0 };
	size_t shown = 0;

	if (place->in_program && room >= LINK_WIDTH * 2 / 3) {
		sm_buf_puts(&landmark, SM_CALLED_BY "…" SM_CALLED_BY);
		sm_fit_function(&landmark, name_of(screen, place->in_program),
				SM_MIN(LINK_WIDTH, room - SM_MIN(room, 7)));
	}
	for (; shown < place->caller_count; shown++) {
		bool is_landmark = place->callers[shown].name == place->in_program;
		double before = shown ? place->callers[shown - 1].share : 1;

		sm_buf_truncate(&next, 0);
		sm_buf_puts(&next, SM_CALLED_BY);
		add_link(screen, place->callers[shown], before, &next);
		if (width_of(out) + width_of(&next) + (is_landmark ? 0 : width_of(&landmark)) > room)
			break;
		sm_buf_puts(out, sm_buf_text(&next));
		screen->has_shares |= place->callers[shown].share < NEARLY_ALL * before;
		if (is_landmark)
			sm_buf_truncate(&landmark, 0);
	}
	if (width_of(out) + width_of(&landmark) <= room)
		sm_buf_puts(out, sm_buf_text(&landmark));
}

static void write_place(struct sm_screen *screen, const struct sm_place *place, size_t room)
{
	static const char and_callees[] = " + small callees";
	bool color = screen->report->opts->color;
	SM_SCOPED(sm_buf) via = { 0 };
	SM_SCOPED(sm_buf) function = { 0 };
	SM_SCOPED(sm_buf) callers = { 0 };

	room -= place->has_callees ? strlen(and_callees) : 0;
	sm_fit_function(&function, place->function ? name_of(screen, place->function) : SM_UNKNOWN_STACK_NAME,
			place->caller_count ? SM_MIN(room, FUNCTION_WIDTH) : room);
	room -= width_of(&function);
	if (place->via.name) {
		add_link(screen, place->via, 1, &via);
		sm_buf_puts(&via, SM_CALLED_BY);
	}
	if (width_of(&via) > room)
		sm_buf_truncate(&via, 0);
	screen->has_shares |= via.size && place->via.share < NEARLY_ALL;
	add_callers(screen, place, room - width_of(&via), &callers);
	sm_buf_puts(screen->out, sm_buf_text(&via));
	sm_styled(screen->out, color, SM_BOLD, sm_buf_text(&function));
	sm_buf_puts(screen->out, place->has_callees ? and_callees : "");
	sm_styled(screen->out, color, SM_DIM, sm_buf_text(&callers));
	sm_buf_putc(screen->out, '\n');
}

static struct sm_error *add_shares(struct sm_grid *grid, const char *heading, const struct sm_place *places,
				   size_t count, double whole)
{
	sm_buf_puts(&grid->text, heading);
	SM_TRY(sm_grid_add_column(grid, false));
	for (size_t i = 0; i < count; i++) {
		sm_buf_printf(&grid->text, "%.1f%%", 100 * places[i].amount / whole);
		SM_TRY(sm_grid_add_cell(grid, SM_BOLD));
	}
	return NULL;
}

static void write_grid(struct sm_screen *screen, struct sm_grid *grid, const struct sm_place *places, size_t count)
{
	sm_grid_fit(grid, SM_MIN(PLACE_WIDTH, grid->width / 2), &screen->notes.hidden);
	sm_buf_putc(screen->out, '\n');
	sm_grid_write_headings(grid, "in" SM_CALLED_BY "called from", screen->out);
	for (size_t i = 0; i < count; i++) {
		sm_grid_write_row(grid, i, screen->out);
		write_place(screen, &places[i], SM_MAX(grid->width - SM_MIN(grid->width, grid->used), 20));
	}
}

static struct sm_error *write_waiting(struct sm_screen *screen, size_t count)
{
	const struct sm_report *report = screen->report;
	const struct sm_place *places = screen->overview->waiting.items;
	SM_SCOPED(sm_grid) grid = sm_grid_make(report->opts->color, sm_report_width(report));

	if (!count)
		return NULL;
	SM_TRY(add_shares(&grid, "waiting", places, count, screen->waiting_whole));
	sm_buf_puts(&grid.text, "time");
	SM_TRY(sm_grid_add_column(&grid, false));
	for (size_t i = 0; i < count; i++) {
		double reach = places[i].function ? SM_NORMAL_95 * places[i].error / places[i].amount : 0;

		sm_text_quantity(&grid.text, places[i].amount, "ns");
		if (reach >= 0.005)
			sm_buf_printf(&grid.note, reach < 1 ? "±%.0f%%" : "few", 100 * reach);
		screen->notes.has_interval |= reach >= 0.005 && reach < 1;
		screen->notes.has_few |= reach >= 1;
		SM_TRY(sm_grid_add_cell(&grid, SM_PLAIN));
	}
	sm_buf_puts(&grid.text, "for");
	SM_TRY(sm_grid_add_column(&grid, false));
	for (size_t i = 0; i < count; i++) {
		sm_buf_puts(&grid.text, places[i].function ? sm_wait_cause_name(places[i].cause) : "?");
		screen->has_cause[places[i].cause] = true;
		SM_TRY(sm_grid_add_cell(&grid, SM_BOLD));
	}
	write_grid(screen, &grid, places, count);
	return NULL;
}

static sm_row_id row_of(const struct sm_screen *screen, const struct sm_place *place)
{
	const struct sm_view *view = screen->report->view;
	sm_row_id row = (sm_row_id)view->rows.count - 1;

	while (row && strcmp(sm_view_label(view, row)->name, name_of(screen, place->function)) != 0)
		row--;
	return row;
}

/* A default metric gets a column if it says something of the rows that hold most. */
static bool fills_column(const struct sm_screen *screen, const sm_row_list *rows, uint32_t metric)
{
	double telling = 0, all = 0;

	for (size_t i = 0; i < rows->count; i++) {
		struct sm_estimate estimate = sm_estimate(screen->report->estimator, rows->items[i], SM_SELF, metric);

		all += screen->overview->running.items[i].amount;
		telling += is_telling(estimate) || estimate.trust == SM_TRUST_SMEARED
				   ? screen->overview->running.items[i].amount
				   : 0;
	}
	return sm_screen_shows_metric(screen, metric) && (chose_metrics(screen->report) || telling > all / 4);
}

static struct sm_error *write_running(struct sm_screen *screen, size_t count)
{
	struct sm_report *report = screen->report;
	const struct sm_overview *overview = screen->overview;
	SM_SCOPED(sm_grid) grid = sm_grid_make(report->opts->color, sm_report_width(report));
	SM_AUTO_FREE sm_row_list rows = { 0 };

	if (!count)
		return NULL;
	SM_TRY(add_shares(&grid, overview->is_time ? "on CPU" : "share", overview->running.items, count,
			  screen->running_whole));
	sm_buf_puts(&grid.text, overview->is_time ? "time" : report->profile->events.items[overview->event].name);
	SM_TRY(sm_grid_add_column(&grid, false));
	for (size_t i = 0; i < count; i++) {
		SM_TRY(sm_vec_push(&rows, row_of(screen, &overview->running.items[i])));
		sm_screen_amount(screen, overview->running.items[i].amount, &grid.text);
		SM_TRY(sm_grid_add_cell(&grid, SM_PLAIN));
	}
	for (uint32_t metric = 0; metric < report->metrics->list.count; metric++)
		if (fills_column(screen, &rows, metric))
			SM_TRY(sm_sheet_add_metric(&(struct sm_sheet){ report, rows, SM_SELF, .notes = &screen->notes },
						   &grid, metric, metric && !chose_metrics(report)));
	write_grid(screen, &grid, overview->running.items, count);
	return NULL;
}

static double share_at(const sm_hot_places *places, size_t index, double whole)
{
	return index < places->count && whole > 0 ? places->items[index].amount / whole : 0;
}

bool sm_screen_leads_with_waiting(const struct sm_screen *screen)
{
	const struct sm_overview *overview = screen->overview;

	return overview->waiting.count &&
	       (!overview->running.count ||
		(overview->is_time && overview->blocked > overview->user + overview->kernel));
}

struct sm_error *sm_screen_write_places(struct sm_screen *screen, size_t rows)
{
	const struct sm_overview *overview = screen->overview;
	size_t running = 0, waiting = 0;

	while (running + waiting < rows) {
		double runs = share_at(&overview->running, running, screen->running_whole);
		double waits = share_at(&overview->waiting, waiting, screen->waiting_whole);

		if (fmax(runs, waits) < WORTH_A_ROW &&
		    (running + waiting >= FEWEST_RUNNING || fmax(runs, waits) < WORTH_A_ROW / 10))
			break;
		running += runs >= waits;
		waiting += runs < waits;
	}
	if (sm_screen_leads_with_waiting(screen))
		return write_waiting(screen, waiting) ?: write_running(screen, running);
	return write_running(screen, running) ?: write_waiting(screen, waiting);
}

bool sm_screen_shows_processes(const struct sm_screen *screen)
{
	const struct sm_overview *overview = screen->overview;
	const struct sm_busy_process *busy = overview->processes.items;
	const struct sm_process *processes = screen->report->profile->processes.items;

	/* A program may well have a script around it, or some helpers. */
	if (overview->processes.count < 2 || busy[0].amount < 2 * WORTH_A_ROW * screen->running_whole ||
	    ((overview->processes.count <= TOP_PROCESSES || busy[0].process == 1) &&
	     busy[1].amount < 2 * WORTH_A_ROW * screen->running_whole))
		return false;
	/* The alike workers of a server say nothing. */
	return processes[busy[0].process - 1].name != processes[busy[1].process - 1].name ||
	       busy[0].amount > 1.25 * busy[1].amount || processes[busy[0].process - 1].end;
}

struct sm_error *sm_screen_write_processes(struct sm_screen *screen)
{
	const struct sm_report *report = screen->report;
	const struct sm_busy_process *busy = screen->overview->processes.items;
	size_t count = SM_MIN(screen->overview->processes.count, TOP_PROCESSES);
	SM_SCOPED(sm_grid) grid = sm_grid_make(report->opts->color, sm_report_width(report));
	SM_SCOPED(sm_buf) text = { 0 };

	while (count > 1 && busy[count - 1].amount < WORTH_A_ROW * screen->running_whole)
		count--;
	sm_buf_puts(&grid.text, screen->overview->is_time ? "on CPU" : "share");
	SM_TRY(sm_grid_add_column(&grid, false));
	for (size_t i = 0; i < count; i++) {
		sm_buf_printf(&grid.text, "%.1f%%", 100 * busy[i].amount / screen->running_whole);
		SM_TRY(sm_grid_add_cell(&grid, SM_BOLD));
	}
	sm_buf_puts(&grid.text, "lived");
	SM_TRY(sm_grid_add_column(&grid, false));
	for (size_t i = 0; i < count; i++) {
		sm_text_quantity(&grid.text,
				 sm_process_lifetime(&report->profile->processes.items[busy[i].process - 1]), "ns");
		SM_TRY(sm_grid_add_cell(&grid, SM_PLAIN));
	}
	sm_grid_fit(&grid, 0, &text);
	sm_buf_printf(&text, "process, of %zu", screen->overview->processes.count);
	sm_buf_putc(screen->out, '\n');
	sm_grid_write_headings(&grid, sm_buf_text(&text), screen->out);
	for (size_t i = 0; i < count; i++) {
		sm_buf_truncate(&text, 0);
		sm_process_name(report->profile, &report->profile->processes.items[busy[i].process - 1], &text);
		sm_grid_write_row(&grid, i, screen->out);
		sm_fit_command(screen->out, sm_buf_text(&text), grid.width - grid.used);
		sm_buf_putc(screen->out, '\n');
	}
	return NULL;
}
