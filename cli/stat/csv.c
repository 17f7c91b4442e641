/* One line for each figure. What is unknown, or does not apply, is empty. */
#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "writers.h"

static void put_text(const struct stat_printer *printer, const char *text)
{
	SM_SCOPED(sm_buf) cell = { 0 };

	sm_text_csv_cell(&cell, text ?: "");

	const char *quote = *sm_buf_text(&cell) != '"' && strstr(sm_buf_text(&cell), printer->separator) ? "\"" : "";
	sm_buf_printf(printer->out, "%s%s%s%s", quote, sm_buf_text(&cell), quote, printer->separator);
	printer->out->failed |= cell.failed;
}

static void put_number(const struct stat_printer *printer, double value)
{
	if (isfinite(value))
		sm_number_double(printer->out, value);
	sm_buf_puts(printer->out, printer->separator);
}

static void end_line(const struct stat_printer *printer)
{
	if (!printer->out->failed)
		sm_buf_truncate(printer->out, printer->out->size - strlen(printer->separator));
	sm_buf_putc(printer->out, '\n');
}

static void put_header(const struct stat_printer *printer)
{
	static const char *const columns[] = { "time",	"cpu",	"tid", "kind",	  "name",    "pmu",    "value",
					       "scale", "unit", "raw", "enabled", "running", "stddev", "flagged" };

	for (size_t i = 0; i < SM_COUNT(columns); i++)
		put_text(printer, columns[i]);
	end_line(printer);
}

static void begin_line(const struct stat_printer *printer, double time, const struct stat_place *place,
		       const char *kind)
{
	put_number(printer, time);
	put_number(printer, place->cpu < 0 ? NAN : (double)place->cpu);
	put_number(printer, place->thread < 0 ? NAN : (double)place->thread);
	put_text(printer, kind);
}

static void put_event(const struct stat_printer *printer, const struct stat_figures *figures,
		      const struct sm_event_spec *spec, const struct stat_event *event)
{
	put_text(printer, spec->name);
	put_text(printer, NULL);
	put_number(printer, event->scaled.mean);
	put_number(printer, spec->scale);
	put_text(printer, spec->unit);
	put_number(printer, isnan(event->scaled.mean) ? NAN : (double)event->raw.value / figures->runs);
	put_number(printer, round((double)event->raw.enabled / figures->runs));
	put_number(printer, round((double)event->raw.running / figures->runs));
	put_number(printer, stat_deviation(figures, event->scaled));
	put_number(printer, NAN);
	end_line(printer);
}

static void put_metric(const struct stat_printer *printer, const struct stat_figures *figures,
		       const struct sm_formula *formula, const struct stat_metric *metric)
{
	put_text(printer, formula->name);
	put_text(printer, formula->def->pmu);
	put_number(printer, metric->value);
	put_number(printer, formula->def->scale);
	put_text(printer, formula->def->unit);
	for (int i = 0; i < 3; i++)
		put_number(printer, NAN);
	put_number(printer, stat_deviation(figures, metric->each_run));
	put_number(printer, metric->flagged);
	end_line(printer);
}

static void write_figures(struct stat_printer *printer, const struct stat_figures *figures, double time)
{
	if (!printer->intervals)
		put_header(printer);
	sm_vec_each (place, &figures->places) {
		for (size_t i = 0; i < place->events.count; i++) {
			if (!place->events.items[i].present && place != figures->places.items)
				continue;
			begin_line(printer, time, place, "event");
			put_event(printer, figures, stat_spec(figures, i), &place->events.items[i]);
		}
		for (size_t i = 0; i < place->metrics.count; i++) {
			if (!place->metrics.items[i].present && place != figures->places.items)
				continue;
			begin_line(printer, time, place, "metric");
			put_metric(printer, figures, &figures->plan->metrics.items[i].formula,
				   &place->metrics.items[i]);
		}
	}
}

static void write_totals(struct stat_printer *printer, const struct stat_figures *figures)
{
	write_figures(printer, figures, NAN);
}

const struct stat_writer stat_csv_writer = { write_figures, write_totals };
