#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "pmu/catalog/topdown.h"
#include "writers.h"

#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define RED "\033[31m"

enum { VALUE_WIDTH = 17, NARROWEST_COLUMN = 8, PLACE_WIDTH = 23, WIDEST_NAME = 48, HEADER_EVERY = 25 };

static void put_styled(const struct stat_printer *printer, const char *style, const char *text)
{
	sm_buf_puts(printer->out, printer->color && style ? style : "");
	sm_text_printable(printer->out, text);
	sm_buf_puts(printer->out, printer->color && style ? "\033[0m" : "");
}

/* Writes and empties @cell. A negative @width aligns it to the left. */
static void put_cell(const struct stat_printer *printer, const char *style, struct sm_buf *cell, int width)
{
	size_t used = sm_text_width(sm_buf_text(cell)), room = (size_t)abs(width), padding = room - SM_MIN(room, used);

	sm_buf_repeat(printer->out, ' ', width > 0 ? padding : 0);
	put_styled(printer, style, sm_buf_text(cell));
	sm_buf_repeat(printer->out, ' ', width < 0 ? padding : 0);
	printer->out->failed |= cell->failed;
	sm_buf_truncate(cell, 0);
}

static void end_line(const struct stat_printer *printer)
{
	struct sm_buf *out = printer->out;

	while (out->size && out->data[out->size - 1] == ' ')
		sm_buf_truncate(out, out->size - 1);
	sm_buf_putc(out, '\n');
}

static void format_number(struct sm_buf *out, double value, int decimals)
{
	char text[32];

	if (!(fabs(value) < 1e20) || (value != 0 && fabs(value) < 1e-3)) {
		sm_buf_printf(out, isnan(value) ? "-" : "%.3g", value);
		return;
	}
	snprintf(text, sizeof(text), "%.*f", decimals, fabs(value));
	sm_buf_puts(out, value < 0 ? "-" : "");
	for (size_t i = 0, whole = strcspn(text, "."); text[i]; i++)
		sm_buf_printf(out, "%s%c", i && i < whole && (whole - i) % 3 == 0 ? "," : "", text[i]);
}

static void format_metric(struct sm_buf *out, const struct sm_metric_def *def, double value)
{
	double shown = value * def->scale, size = fabs(shown);

	if (!strcmp(def->unit, "%") && size < 0.05)
		shown = 0;
	format_number(out, shown,
		      !strcmp(def->unit, "%")	  ? 1
		      : size >= 1000 || size == 0 ? 0
		      : size >= 100		  ? 1
		      : size >= 1		  ? 2
						  : 3);
}

static void format_metric_name(struct sm_buf *out, const struct sm_plan *plan, const struct sm_formula *formula)
{
	sm_buf_puts(out, formula->name);
	if (formula->def->pmu && plan->host->pmus->core_count > 1)
		sm_buf_printf(out, " (%s)", formula->def->pmu);
}

/* The name of a column of the rows: the events, then the metrics. */
static void format_column_name(struct sm_buf *out, const struct stat_figures *figures, size_t column)
{
	const struct sm_plan *plan = figures->plan;

	if (column < plan->shown.count)
		sm_buf_puts(out, stat_spec(figures, column)->name);
	else
		format_metric_name(out, plan, &plan->metrics.items[column - plan->shown.count].formula);
}

static int name_width(const struct stat_figures *figures, size_t column)
{
	SM_SCOPED(sm_buf) name = { 0 };

	format_column_name(&name, figures, column);
	return (int)sm_text_width(sm_buf_text(&name));
}

static size_t column_count(const struct stat_figures *figures)
{
	return figures->plan->shown.count + figures->plan->metrics.count;
}

/* Returns the cell's style. */
static const char *format_cell(struct sm_buf *out, const struct stat_figures *figures, const struct stat_place *place,
			       size_t column)
{
	if (column < place->events.count) {
		const struct sm_event_spec *spec = stat_spec(figures, column);

		sm_text_quantity(out, place->events.items[column].scaled.mean * spec->scale, spec->unit);
		return NULL;
	}

	const struct stat_metric *metric = &place->metrics.items[column - place->events.count];
	const struct sm_metric_def *def = figures->plan->metrics.items[column - place->events.count].formula.def;
	format_metric(out, def, metric->value);
	sm_buf_printf(out, "%s%s", !strcmp(def->unit, "%") && !isnan(metric->value) ? "%" : "",
		      metric->flagged == 1 ? "!" : "");
	return metric->flagged == 1 && def->better != SM_BETTER_HIGHER ? RED : NULL;
}

/* With no @place, the header. @time is NaN outside intervals. */
static void put_row(const struct stat_printer *printer, const struct stat_figures *figures,
		    const struct stat_place *place, double time)
{
	SM_SCOPED(sm_buf) cell = { 0 };
	const char *style = place ? NULL : BOLD;

	if (!isnan(time)) {
		sm_buf_printf(&cell, place ? "%.3f" : "time", time);
		put_cell(printer, style, &cell, NARROWEST_COLUMN);
	}
	if (figures->split == STAT_SPLIT_CPU) {
		sm_buf_printf(&cell, place ? "%d" : "cpu", place ? place->cpu : 0);
		put_cell(printer, style, &cell, 5);
	} else if (figures->split == STAT_SPLIT_THREAD) {
		sm_buf_printf(&cell, place ? "  %d %s" : "  thread", place ? place->thread : 0,
			      place ? place->name : "");
		put_cell(printer, style, &cell, -PLACE_WIDTH - 2);
	}
	for (size_t column = printer->metrics_only ? figures->plan->shown.count : 0; column < column_count(figures);
	     column++) {
		if (place)
			style = format_cell(&cell, figures, place, column);
		else
			format_column_name(&cell, figures, column);
		sm_buf_puts(printer->out, "  ");
		put_cell(printer, style, &cell, SM_MAX(name_width(figures, column), NARROWEST_COLUMN));
	}
	end_line(printer);
}

static void put_rows(const struct stat_printer *printer, const struct stat_figures *figures, double time, bool header)
{
	if (header)
		put_row(printer, figures, NULL, time);
	for (size_t at = figures->split ? 1 : 0; at < figures->places.count; at++)
		put_row(printer, figures, &figures->places.items[at], time);
}

static void write_interval(struct stat_printer *printer, const struct stat_figures *figures, double time)
{
	size_t rows = SM_MAX(figures->places.count - 1, 1);

	put_rows(printer, figures, time, printer->intervals % SM_MAX(HEADER_EVERY / rows, 1) == 0);
}

struct line {
	struct sm_buf value, name, note;
	const char *unit, *note_style;
	struct stat_spread spread;
};

struct layout {
	int unit_width, name_width;
};

static void line_clear(struct line *line)
{
	sm_buf_clear(&line->value);
	sm_buf_clear(&line->name);
	sm_buf_clear(&line->note);
}

static void put_line(const struct stat_printer *printer, const struct stat_figures *figures, struct layout layout,
		     struct line *line)
{
	double relative = 100 * stat_deviation(figures, line->spread) / fabs(line->spread.mean);

	put_cell(printer, BOLD, &line->value, VALUE_WIDTH);
	sm_buf_printf(&line->value, " %s", line->unit);
	put_cell(printer, NULL, &line->value, -layout.unit_width - 3);
	put_cell(printer, NULL, &line->name, -layout.name_width);
	if (isfinite(relative))
		sm_buf_printf(&line->value, "  ±%5.1f%%", relative);
	put_cell(printer, NULL, &line->value, figures->runs > 1 ? -9 : 0);
	if (line->note.size) {
		sm_buf_puts(printer->out, "  ");
		put_cell(printer, line->note_style, &line->note, 0);
	}
	end_line(printer);
}

static void describe_event(const struct sm_event_spec *spec, const struct stat_event *event, struct line *line)
{
	bool is_time = !strcmp(spec->unit, "ns");

	format_number(&line->value, event->scaled.mean * spec->scale / (is_time ? 1e6 : 1),
		      is_time || spec->scale != 1 ? 2 : 0);
	line->unit = is_time ? "ms" : strcmp(spec->unit, "count") ? spec->unit : "";
	line->spread = event->scaled;
	line->note_style = FAINT;
	if (isnan(event->scaled.mean))
		sm_buf_puts(&line->note, spec->tool ? "known only for a command" : "never ran");
	else if (event->share < 0.9995)
		sm_buf_printf(&line->note, "scaled up: counted %.1f%% of the time", 100 * event->share);
}

static void describe_metric(const struct sm_metric_def *def, const struct stat_metric *metric, struct line *line)
{
	format_metric(&line->value, def, metric->value);
	line->unit = def->unit;
	line->spread = metric->each_run;
	line->note_style = def->better == SM_BETTER_HIGHER ? NULL : RED;
	if (metric->flagged == 1)
		sm_buf_printf(&line->note, "! %.*s", def->verdict ? (int)strcspn(def->verdict, ":") : INT32_MAX,
			      def->verdict ?: "past its threshold");
}

static void put_time(const struct stat_printer *printer, const struct stat_figures *figures, struct layout layout,
		     const char *name, struct stat_spread seconds)
{
	SM_SCOPED(line) line = { .unit = "s", .spread = seconds };

	if (isnan(seconds.mean))
		return;
	sm_buf_printf(&line.value, "%.6f", seconds.mean);
	sm_buf_puts(&line.name, name);
	put_line(printer, figures, layout, &line);
}

/* False if the core type has none. Level 1 is the sum of level 2 where only that was measured. */
static bool gather_shares(const struct stat_figures *figures, const char *pmu, struct sm_share *shares)
{
	double sums[SM_TMA_COUNT + 1] = { 0 };
	unsigned parts[SM_TMA_COUNT + 1] = { 0 }, known = 0;

	for (enum sm_topdown node = 0; node < SM_TMA_COUNT; node++)
		shares[node] = (struct sm_share){ NAN, NAN, NAN };
	sm_vec_each (metric, &figures->plan->metrics) {
		double value = figures->places.items[0].metrics.items[metric - figures->plan->metrics.items].value;
		const struct sm_metric_def *def = metric->formula.def;
		enum sm_topdown node = def->verdict ? sm_topdown_find(def->name) : SM_TMA_NONE;

		if (node == SM_TMA_NONE ||
		    (figures->plan->host->pmus->core_count > 1 && !sm_same_pmu(def->pmu ?: "cpu_core", pmu)))
			continue;
		shares[node] = (struct sm_share){ value, value, value };
		sums[sm_topdown_nodes[node].parent] += value;
		parts[sm_topdown_nodes[node].parent]++;
	}
	for (enum sm_topdown node = 0; node <= SM_TMA_RETIRING; node++) {
		if (isnan(shares[node].value) && parts[node] == 2)
			shares[node] = (struct sm_share){ sums[node], sums[node], sums[node] };
		known += !isnan(shares[node].value);
	}
	return known == SM_TMA_RETIRING + 1 || sm_topdown_bottleneck(shares) != SM_TMA_NONE;
}

static void put_bottleneck(const struct stat_printer *printer, const struct stat_figures *figures, const char *pmu)
{
	const struct sm_pmus *pmus = figures->plan->host->pmus;
	struct sm_share shares[SM_TMA_COUNT];

	if (!gather_shares(figures, pmu, shares))
		return;

	enum sm_topdown node = sm_topdown_bottleneck(shares);
	if (node == SM_TMA_NONE && shares[SM_TMA_RETIRING].value > SM_MOSTLY_RETIRING)
		node = SM_TMA_RETIRING;
	sm_buf_printf(printer->out, "%sVerdict%s%s: ", pmu == pmus->list.items[0].name ? "\n" : "",
		      pmus->core_count > 1 ? " on " : "", pmus->core_count > 1 ? pmu : "");
	if (node == SM_TMA_NONE) {
		sm_buf_puts(printer->out, "no clear bottleneck\n");
		return;
	}

	enum sm_topdown child = sm_topdown_narrow(shares, node);
	if (child != SM_TMA_NONE)
		node = child;
	put_styled(printer, BOLD, sm_topdown_nodes[node].verdict);
	sm_buf_printf(printer->out, " (%.0f%% of slots)\n", shares[node].value * 100);
}

static struct layout measure(const struct stat_figures *figures)
{
	struct layout layout = { .unit_width = 2, .name_width = (int)strlen("elapsed") };

	for (size_t column = 0; column < column_count(figures); column++)
		layout.name_width = SM_MAX(layout.name_width, SM_MIN(name_width(figures, column), WIDEST_NAME));
	sm_vec_each (spec, &figures->plan->events.specs)
		if (strcmp(spec->unit, "count") != 0)
			layout.unit_width = SM_MAX(layout.unit_width, (int)sm_text_width(spec->unit));
	sm_vec_each (metric, &figures->plan->metrics)
		layout.unit_width = SM_MAX(layout.unit_width, (int)sm_text_width(metric->formula.def->unit));
	return layout;
}

static void write_totals(struct stat_printer *printer, const struct stat_figures *figures)
{
	const struct stat_place *all = figures->places.items;
	const struct sm_pmus *pmus = figures->plan->host->pmus;
	struct layout layout = measure(figures);

	sm_buf_puts(printer->out, printer->intervals ? "\nCounts for " : "Counts for ");
	put_styled(printer, BOLD, printer->subject);
	if (figures->runs > 1)
		sm_buf_printf(printer->out, " (mean of %u runs ± standard deviation)", figures->runs);
	sm_buf_putc(printer->out, '\n');
	if (figures->split && !printer->intervals) {
		sm_buf_putc(printer->out, '\n');
		put_rows(printer, figures, NAN, true);
	}
	for (size_t column = 0; column < column_count(figures); column++) {
		SM_SCOPED(line) line = { 0 };
		size_t metric = column - all->events.count;

		if (column < all->events.count)
			describe_event(stat_spec(figures, column), &all->events.items[column], &line);
		else
			describe_metric(figures->plan->metrics.items[metric].formula.def, &all->metrics.items[metric],
					&line);
		format_column_name(&line.name, figures, column);
		sm_buf_puts(printer->out, !column || !metric ? "\n" : "");
		put_line(printer, figures, layout, &line);
	}
	sm_buf_putc(printer->out, '\n');
	put_time(printer, figures, layout, "elapsed", figures->seconds);
	put_time(printer, figures, layout, "user", figures->user_seconds);
	put_time(printer, figures, layout, "system", figures->system_seconds);
	for (size_t i = 0; i < pmus->core_count; i++)
		put_bottleneck(printer, figures, pmus->list.items[i].name);
}

const struct stat_writer stat_table_writer = { write_interval, write_totals };
