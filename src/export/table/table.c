/* The report for people: totals, the rows that matter, and which of them cost most beyond the typical ratio. */
#include <math.h>

#include "base/text.h"
#include "export/table/drawing.h"
#include "export/table/grid.h"
#include "export/table/memory.h"
#include "export/table/overview.h"
#include "export/table/sheet.h"

enum { TOP_PATHS = 8, FEWEST_ROWS = 5, TOP_FLAT = 25, TOP_FUNCTIONS = 5, TOP_EXCESS = 3, WIDEST_TOTAL_NAME = 40 };

/* When the paths shown hold less than this share, functions say more than paths do. */
#define DIFFUSE 0.5
#define NEGLIGIBLE_PERCENT 0.5

struct table {
	struct sm_report *report;
	struct sm_output *output;
	struct sm_sheet_notes notes;
	struct sm_buf line;
};

static void table_clear(struct table *table)
{
	sm_buf_clear(&table->notes.hidden);
	sm_buf_clear(&table->line);
}

/* Writes `line`, wrapped at spaces, and empties it. */
static void write_line(struct table *table, enum sm_style style)
{
	sm_write_wrapped(table->report, style, &table->line, &table->output->buf);
}

static void write_heading(struct table *table)
{
	sm_buf_putc(&table->output->buf, '\n');
	write_line(table, SM_BOLD);
}

static void begin_total(struct table *table, const char *name, size_t name_width, const char *value)
{
	struct sm_buf *line = &table->line;

	sm_buf_puts(line, "  ");
	sm_text_fit(line, name, name_width);
	sm_buf_repeat(line, ' ', name_width + 2 - SM_MIN(sm_text_width(sm_buf_text(line)), name_width + 2));
	sm_buf_printf(line, " %8s", value);
}

static void write_event_total(struct table *table, uint32_t index, size_t name_width)
{
	const struct sm_event *event = &table->report->profile->events.items[index];
	struct sm_amount all = sm_view_amount(table->report->view, SM_ALL, SM_TOTAL, index);
	SM_SCOPED(sm_buf) value = { 0 };

	sm_text_quantity(&value,
			 !sm_amount_is_empty(all) || event->weight != SM_WEIGHT_PERIOD || event->waiting
				 ? sm_event_real(event, all.value)
				 : NAN,
			 event->unit);
	begin_total(table, event->name, name_width, sm_buf_text(&value));
	if (strcmp(event->unit, "ns") != 0 && strcmp(event->unit, "count") != 0)
		sm_buf_printf(&table->line, " %s", event->unit);
	if (event->is_of_accesses && !strcmp(event->name, SM_LATENCY_NAME))
		sm_buf_puts(&table->line, " cycles in");
	if (event->weight != SM_WEIGHT_EXACT && (!event->is_of_accesses || all.samples != all.value))
		sm_buf_printf(&table->line, "  %llu %s%s%s", (unsigned long long)all.samples,
			      event->weight == SM_WEIGHT_SUMMED ? "stack" : "sample", all.samples == 1 ? "" : "s",
			      event->weight == SM_WEIGHT_DELTA && !event->is_of_accesses ? ", read in a group" : "");
	if (all.value != event->total)
		sm_buf_printf(&table->line, ", %.1f%% of the whole profile",
			      100 * (double)all.value / (double)event->total);
	if (event->has_counted && all.value == event->total &&
	    fabs((double)all.value - (double)event->counted.value) > NEGLIGIBLE_PERCENT / 100 * (double)all.value) {
		sm_buf_puts(&table->line, ", of ");
		sm_text_quantity(&table->line, (double)event->counted.value, event->unit);
		sm_buf_puts(&table->line, " counted");
	}
	if (event->scale != 1) {
		sm_buf_puts(&table->line, ", scaled to ");
		sm_text_quantity(&table->line, round(sm_event_real(event, all.value) * event->scale), event->unit);
	}
	write_line(table, SM_PLAIN);
}

static void write_metric_total(struct table *table, uint32_t index, size_t name_width)
{
	struct sm_report *report = table->report;
	const struct sm_metric *metric = &report->metrics->list.items[index];
	struct sm_estimate estimate = sm_estimate(report->estimator, SM_ALL, SM_TOTAL, index);
	SM_SCOPED(sm_buf) value = { 0 };

	sm_format_metric(&value, metric, estimate.value);
	begin_total(table, metric->name, name_width, sm_buf_text(&value));
	if (estimate.value > 0 && estimate.high > 100 * estimate.value) {
		sm_buf_puts(&table->line, "  (too short a run to say how sure)");
	} else if (!isnan(estimate.low)) {
		sm_buf_puts(&table->line, "  95%: ");
		sm_format_metric(&table->line, metric, estimate.low);
		sm_buf_puts(&table->line, " to ");
		sm_format_metric(&table->line, metric, estimate.high);
	}
	if (estimate.trust == SM_TRUST_FEW)
		sm_buf_puts(&table->line, "  (few samples)");
	if (*metric->unit && *metric->unit != '%')
		sm_buf_printf(&table->line, "  [%s]", metric->unit);
	if (sm_estimate_flagged(report->estimator, SM_ALL, SM_TOTAL, index) == 1)
		sm_buf_printf(&table->line, "  ← %s",
			      metric->verdict && *metric->verdict ? metric->verdict : "past its threshold");
	write_line(table, SM_PLAIN);
}

static void write_totals(struct table *table)
{
	const struct sm_report *report = table->report;
	size_t name_width = 0;

	sm_vec_each (event, &report->events)
		name_width = SM_MAX(name_width, strlen(report->profile->events.items[*event].name));
	sm_vec_each (metric, &report->metrics->list)
		name_width = SM_MAX(name_width, strlen(metric->name));
	name_width = SM_MIN(name_width, SM_MIN(WIDEST_TOTAL_NAME, sm_report_width(report) / 2));
	sm_write_title(report, &table->output->buf);
	sm_vec_each (event, &report->events)
		write_event_total(table, *event, name_width);
	for (uint32_t i = 0; i < report->metrics->list.count; i++)
		write_metric_total(table, i, name_width);
}

static const char *sort_name(const struct sm_report *report)
{
	return report->sort_metric != SM_NONE ? report->metrics->list.items[report->sort_metric].name
					      : report->profile->events.items[report->main_event].name;
}

static struct sm_error *write_tree(struct table *table)
{
	struct sm_report *report = table->report;
	SM_SCOPED(sm_table_drawing) drawing = { 0 };

	SM_TRY(sm_table_drawing_make(report, &drawing));
	sm_buf_printf(&table->line, "%s by total %s",
		      report->view->is_inverted ? "Functions and their callers" : "Call tree", sort_name(report));
	if (drawing.min_percent > 0)
		sm_buf_printf(&table->line, ", from %.2g%% up", drawing.min_percent);
	write_heading(table);
	return sm_sheet_write(
		&(struct sm_sheet){ report, drawing.rows, SM_TOTAL, drawing.branches.items, .notes = &table->notes },
		table->output);
}

/* *@covered is the share of the main event that the rows hold themselves. */
static struct sm_error *write_rows(struct table *table, struct sm_report *report, size_t top, double *covered)
{
	static const char *const plurals[] = { "Paths", "Functions", "Lines",	  "Modules", "Threads",
					       "CPUs",	"Branches",  "Processes", "Commands" };
	enum sm_scope scope = sm_report_scope(report);
	SM_AUTO_FREE sm_row_list rows = { 0 };
	double all = (double)sm_view_amount(report->view, SM_ALL, SM_TOTAL, report->main_event).value, sum = 0;
	bool is_default = !report->opts->has_top && !report->opts->sort && report->view->by == SM_BY_PATH;
	double least = SM_MAX(report->opts->min_percent, is_default ? NEGLIGIBLE_PERCENT : 0);
	size_t kept = 0, spans;
	struct sm_span spare;

	SM_TRY(sm_report_rows(report, top, &rows));
	sm_vec_each (row, &rows) {
		double part = (double)sm_view_amount(report->view, *row, scope, report->main_event).value;

		sm_view_leaves(report->view, *row, scope, &spare, &spans);
		if ((spans || !report->view->is_tree) &&
		    100 * part >= (kept < FEWEST_ROWS ? report->opts->min_percent : least) * all) {
			rows.items[kept++] = *row;
			sum += (double)sm_view_amount(report->view, *row, SM_SELF, report->main_event).value;
		}
	}
	rows.count = kept;
	*covered = all > 0 ? sum / all : 1;
	sm_buf_printf(&table->line, "%s by %s %s", plurals[report->view->by], scope == SM_SELF ? "self" : "total",
		      sort_name(report));
	if (*covered < 0.995 && scope == SM_SELF)
		sm_buf_printf(&table->line, " (these %zu hold %.0f%%; --top N shows more)", rows.count, 100 * *covered);
	write_heading(table);
	return sm_sheet_write(&(struct sm_sheet){ report, rows, scope, .notes = &table->notes }, table->output);
}

static struct sm_error *write_excess(struct table *table, struct sm_report *report)
{
	SM_SCOPED(sm_excesses) excesses = { 0 };
	SM_AUTO_FREE sm_row_list rows = { 0 };
	uint32_t metric;

	SM_TRY(sm_report_excesses(report, TOP_EXCESS, &metric, &excesses));
	if (!excesses.rows.count)
		return NULL;
	sm_vec_each (excess, &excesses.rows)
		SM_TRY(sm_vec_push(&rows, excess->row));
	sm_buf_printf(&table->line, "Most to gain: cost beyond the program's typical %s of ",
		      report->metrics->list.items[metric].name);
	sm_format_metric(&table->line, &report->metrics->list.items[metric], excesses.typical);
	write_heading(table);
	return sm_sheet_write(&(struct sm_sheet){ report, rows, SM_SELF, .excess = &excesses, .metric = metric,
						  .notes = &table->notes },
			      table->output);
}

static struct sm_error *write_functions_too(struct table *table)
{
	struct sm_report_opts opts = *table->report->opts;
	struct sm_report functions = *table->report;
	SM_AUTO(sm_view) *view = NULL;
	SM_AUTO(sm_estimator) *estimator = NULL;
	double covered;

	opts.view = sm_report_function_opts(table->report);
	if (!functions.functions)
		SM_TRY(sm_view_new(functions.profile, &opts.view, &view));
	functions.view = view ? view : functions.functions;
	SM_TRY(sm_estimator_new(functions.view, functions.metrics, &estimator));
	functions.opts = &opts;
	functions.estimator = estimator;
	SM_TRY(write_rows(table, &functions, TOP_FUNCTIONS, &covered));
	return write_excess(table, &functions);
}

static struct sm_error *write_lists(struct table *table)
{
	struct sm_report *report = table->report;
	const struct sm_report_opts *opts = report->opts;
	bool by_path = report->view->by == SM_BY_PATH;
	double covered;

	if (by_path && (opts->tree || report->view->is_inverted))
		return write_tree(table);
	SM_TRY(write_rows(table, report,
			  opts->has_top || opts->top ? opts->top
			  : by_path		     ? TOP_PATHS
						     : TOP_FLAT,
			  &covered));
	if (by_path && (covered < DIFFUSE || report->profile->extra.columns.count) && !opts->has_top && !opts->sort &&
	    !opts->sort_by_total)
		return write_functions_too(table);
	return write_excess(table, report);
}

static void write_artifacts(struct table *table)
{
	const struct sm_table *artifacts = &table->report->profile->artifacts;

	if (table->report->view->by != SM_BY_FUNCTION || !sm_intern_count(&artifacts->rows))
		return;
	sm_buf_puts(&table->line, "Artifact sizes in bytes");
	write_heading(table);
	for (uint32_t row = 0; row < sm_intern_count(&artifacts->rows); row++) {
		sm_buf_printf(&table->line, "%14lld  %s",
			      (long long)artifacts->values.items[row * artifacts->columns.count],
			      (const char *)sm_intern_get(&artifacts->rows, row));
		write_line(table, SM_PLAIN);
	}
}

static struct sm_error *write_table(struct sm_report *report, struct sm_output *output)
{
	SM_SCOPED(table) table = { .report = report, .output = output };

	if (report->overview)
		return sm_overview_write(report, &output->buf);
	write_totals(&table);
	if (report->callers && report->view->rows.count > 1)
		return sm_memory_table_write(report, &table.notes, &output->buf);
	if (report->view->rows.count > 1)
		SM_TRY(write_lists(&table));
	write_artifacts(&table);
	sm_sheet_write_notes(report, &table.notes, &output->buf);
	return sm_buf_check(&output->buf);
}

const struct sm_writer sm_writer_table = {
	.name = "table", .extensions = { ".txt" }, .lists_rows = true, .write = write_table
};
