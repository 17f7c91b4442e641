#include <math.h>

#include "writers.h"

static void write_mean(struct sm_json *json, const char *key, uint64_t sum, unsigned runs, double scale)
{
	if (scale == 1 && sum % runs == 0)
		sm_json_unsigned(json, key, sum / runs);
	else
		sm_json_double(json, key, (double)sum * scale / runs);
}

static void write_event(struct sm_json *json, const struct stat_figures *figures, const struct sm_event_spec *spec,
			const struct stat_event *event)
{
	sm_json_begin_line(json);
	sm_json_string(json, "name", spec->name);
	sm_json_string(json, "unit", spec->unit);
	if (isnan(event->scaled.mean))
		sm_json_double(json, "total", NAN);
	else
		write_mean(json, "total", event->raw.value, figures->runs, spec->scale);
	if (event->share < 1)
		sm_json_double(json, "scaled", event->scaled.mean * spec->scale);
	sm_json_unsigned(json, "enabled", event->raw.enabled / figures->runs);
	sm_json_unsigned(json, "running", event->raw.running / figures->runs);
	if (figures->runs > 1)
		sm_json_double(json, "stddev", stat_deviation(figures, event->scaled) * spec->scale);
	sm_json_end_object(json);
}

static void write_metric(struct sm_json *json, const struct stat_figures *figures, const struct sm_formula *formula,
			 const struct stat_metric *metric)
{
	const struct sm_metric_def *def = formula->def;

	sm_json_begin_line(json);
	sm_json_string(json, "name", formula->name);
	if (def->pmu)
		sm_json_string(json, "pmu", def->pmu);
	sm_json_string(json, "expr", def->expr);
	sm_json_double(json, "value", metric->value);
	sm_json_double(json, "scale", def->scale);
	sm_json_string(json, "unit", def->unit);
	if (figures->runs > 1)
		sm_json_double(json, "stddev", stat_deviation(figures, metric->each_run));
	if (def->threshold)
		sm_json_raw(json, "flagged", isnan(metric->flagged) ? "null" : metric->flagged == 1 ? "true" : "false");
	if (metric->flagged == 1)
		sm_json_string(json, "verdict", def->verdict ?: "past its threshold");
	sm_json_end_object(json);
}

static void write_place(struct sm_json *json, const struct stat_figures *figures, const struct stat_place *place)
{
	sm_json_begin_array(json, "events");
	for (size_t i = 0; i < place->events.count; i++)
		if (place->events.items[i].present || place == figures->places.items)
			write_event(json, figures, stat_spec(figures, i), &place->events.items[i]);
	sm_json_end_array(json);
	sm_json_begin_array(json, "metrics");
	for (size_t i = 0; i < place->metrics.count; i++)
		if (place->metrics.items[i].present || place == figures->places.items)
			write_metric(json, figures, &figures->plan->metrics.items[i].formula, &place->metrics.items[i]);
	sm_json_end_array(json);
}

static void write_figures(struct sm_json *json, const struct stat_figures *figures)
{
	sm_json_double(json, "seconds", figures->seconds.mean);
	write_place(json, figures, figures->places.items);
	if (!figures->split)
		return;
	sm_json_begin_array(json, figures->split == STAT_SPLIT_CPU ? "cpus" : "threads");
	for (size_t at = 1; at < figures->places.count; at++) {
		const struct stat_place *place = &figures->places.items[at];

		sm_json_begin_line(json);
		if (figures->split == STAT_SPLIT_CPU) {
			sm_json_signed(json, "cpu", place->cpu);
		} else {
			sm_json_signed(json, "tid", place->thread);
			sm_json_string(json, "name", place->name);
		}
		write_place(json, figures, place);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
}

static void begin(struct stat_printer *printer)
{
	printer->json = (struct sm_json){ .out = printer->out };
	sm_json_begin_object(&printer->json, NULL);
	sm_json_unsigned(&printer->json, "schema", 1);
}

static void write_interval(struct stat_printer *printer, const struct stat_figures *figures, double time)
{
	struct sm_json *json = &printer->json;

	if (!printer->intervals) {
		begin(printer);
		sm_json_begin_array(json, "intervals");
	}
	sm_json_begin_line(json);
	sm_json_double(json, "time", time);
	write_figures(json, figures);
	sm_json_end_object(json);
}

static void write_totals(struct stat_printer *printer, const struct stat_figures *figures)
{
	struct sm_json *json = &printer->json;

	if (printer->intervals)
		sm_json_end_array(json);
	else
		begin(printer);
	sm_json_unsigned(json, "runs", figures->runs);
	sm_json_double(json, "user_seconds", figures->user_seconds.mean);
	sm_json_double(json, "system_seconds", figures->system_seconds.mean);
	write_figures(json, figures);
	sm_json_strings(json, "warnings", &figures->plan->warnings.texts);
	sm_json_end_document(json);
}

const struct stat_writer stat_json_writer = { write_interval, write_totals };
