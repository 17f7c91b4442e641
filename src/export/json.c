#include "export/json.h"

#include <math.h>

#include "base/number.h"
#include "export/memory_json.h"

enum { SCHEMA = 1 };

static void write_events(struct sm_json *json, const struct sm_report *report)
{
	sm_json_begin_array(json, "events");
	sm_vec_each (index, &report->events) {
		const struct sm_event *event = &report->profile->events.items[*index];
		struct sm_amount all = sm_view_amount(report->view, SM_ALL, SM_TOTAL, *index);

		sm_json_begin_object(json, NULL);
		sm_json_string(json, "name", event->name);
		sm_json_string(json, "unit", event->unit);
		sm_json_unsigned(json, "samples", all.samples);
		sm_json_fixed(json, "total", all.value, event->decimals);
		if (event->scale != 1)
			sm_json_double(json, "scaled", round(sm_event_real(event, all.value) * event->scale));
		if (event->has_counted)
			sm_json_unsigned(json, "counted", event->counted.value);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
}

static void write_estimate(struct sm_json *json, struct sm_report *report, sm_row_id row, enum sm_scope scope,
			   uint32_t metric)
{
	struct sm_estimate estimate = sm_estimate(report->estimator, row, scope, metric);
	double flagged = sm_estimate_flagged(report->estimator, row, scope, metric);

	sm_json_double(json, "value", estimate.value);
	sm_json_double(json, "low", estimate.low);
	sm_json_double(json, "high", estimate.high);
	sm_json_string(json, "trust", sm_trust_name(estimate.trust));
	if (estimate.is_partial)
		sm_json_bool(json, "partial", true);
	if (!isnan(estimate.persistence))
		sm_json_double(json, "persistence", estimate.persistence);
	if (!isnan(flagged))
		sm_json_bool(json, "flagged", flagged != 0);
}

static void write_metrics(struct sm_json *json, struct sm_report *report)
{
	sm_json_begin_array(json, "metrics");
	for (uint32_t i = 0; i < report->metrics->list.count; i++) {
		const struct sm_metric *metric = &report->metrics->list.items[i];

		sm_json_begin_object(json, NULL);
		sm_json_string(json, "name", metric->name);
		sm_json_string(json, "expr", metric->expr);
		write_estimate(json, report, SM_ALL, SM_TOTAL, i);
		if (metric->scale != 1 || *metric->unit) {
			sm_json_double(json, "scale", metric->scale);
			sm_json_string(json, "unit", metric->unit);
		}
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
}

static void write_wait_intervals(struct sm_json *json, const struct sm_report *report, sm_row_id row,
				 enum sm_scope scope)
{
	sm_vec_each (index, &report->events) {
		const struct sm_event *event = &report->profile->events.items[*index];
		struct sm_amount amount = sm_view_amount(report->view, row, scope, *index);
		double value = sm_event_real(event, amount.value),
		       reach = SM_NORMAL_95 * sm_estimate_wait_error(report->estimator, row, scope, *index);

		if (event->waiting != SM_BLOCKED)
			continue;
		sm_json_begin_object(json, "intervals");
		sm_json_begin_object(json, event->name);
		sm_json_double(json, "low", round(fmax(value - reach, 0)));
		sm_json_double(json, "high", round(value + reach));
		sm_json_end_object(json);
		sm_json_end_object(json);
		break;
	}
}

static void write_process(struct sm_json *json, const struct sm_profile *profile, const struct sm_process *process)
{
	sm_json_begin_object(json, "process");
	sm_json_signed(json, "pid", process->pid);
	sm_json_string(json, "name", process->name ? sm_profile_string(profile, process->name) : NULL);
	sm_json_string(json, "command", process->command ? sm_profile_string(profile, process->command) : NULL);
	sm_json_if_known(json, "start", process->start, process->start);
	sm_json_if_known(json, "end", process->end, process->end);
	sm_json_double(json, "lifetime", sm_process_lifetime(process));
	sm_json_end_object(json);
}

void sm_json_report_head(struct sm_json *json, struct sm_report *report)
{
	sm_json_unsigned(json, "schema", SCHEMA);
	sm_json_if_known(json, "elapsed", report->profile->elapsed_ns, report->profile->elapsed_ns);
	sm_json_string(json, "target", report->profile->origin.target);
	write_events(json, report);
	write_metrics(json, report);
	sm_json_strings(json, "warnings", &report->profile->warnings.texts);
}

void sm_json_report_scope(struct sm_json *json, const char *key, struct sm_report *report, sm_row_id row,
			  enum sm_scope scope)
{
	const struct sm_event *events = report->profile->events.items;

	sm_json_begin_object(json, key);
	sm_json_begin_object(json, "events");
	sm_vec_each (event, &report->events)
		sm_json_fixed(json, events[*event].name, sm_view_amount(report->view, row, scope, *event).value,
			      events[*event].decimals);
	sm_json_end_object(json);
	sm_json_begin_object(json, "samples");
	sm_vec_each (event, &report->events)
		sm_json_unsigned(json, events[*event].name, sm_view_amount(report->view, row, scope, *event).samples);
	sm_json_end_object(json);
	write_wait_intervals(json, report, row, scope);
	sm_json_begin_object(json, "metrics");
	for (uint32_t i = 0; i < report->metrics->list.count; i++) {
		sm_json_begin_object(json, report->metrics->list.items[i].name);
		write_estimate(json, report, row, scope, i);
		sm_json_end_object(json);
	}
	sm_json_end_object(json);
	sm_json_end_object(json);
}

static void write_table_row(struct sm_json *json, const struct sm_table *table, const int64_t *values)
{
	for (size_t column = 0; column < table->columns.count; column++)
		sm_json_signed(json, table->columns.items[column].name, values[column]);
}

static struct sm_error *write_row(struct sm_json *json, struct sm_report *report, const sm_row_list *path)
{
	sm_row_id row = sm_vec_last(path);
	const struct sm_label *label = sm_view_label(report->view, row);
	const int64_t *extra = sm_report_extra(report, row);

	sm_json_begin_line(json);
	sm_json_begin_array(json, "frames");
	sm_vec_each (step, path)
		sm_json_string(json, NULL, sm_view_label(report->view, *step)->name);
	sm_json_end_array(json);
	if (*label->module)
		sm_json_string(json, "module", label->module);
	if (label->process)
		write_process(json, report->profile, label->process);
	sm_json_report_scope(json, "self", report, row, SM_SELF);
	if (!sm_report_omits_totals(report->opts))
		sm_json_report_scope(json, "total", report, row, SM_TOTAL);
	if (extra) {
		sm_json_begin_object(json, "extra");
		write_table_row(json, &report->profile->extra, extra);
		sm_json_end_object(json);
	}
	if (report->callers)
		SM_TRY(sm_json_memory_row(json, report, row));
	sm_json_end_object(json);
	return NULL;
}

static void write_artifacts(struct sm_json *json, const struct sm_table *artifacts)
{
	if (!artifacts->columns.count)
		return;
	sm_json_begin_array(json, "artifacts");
	for (uint32_t row = 0; row < sm_intern_count(&artifacts->rows); row++) {
		sm_json_begin_object(json, NULL);
		sm_json_string(json, "name", sm_intern_get(&artifacts->rows, row));
		write_table_row(json, artifacts, &artifacts->values.items[row * artifacts->columns.count]);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
}

static struct sm_error *write_json(struct sm_report *report, struct sm_output *output)
{
	struct sm_json json = { .out = &output->buf };
	SM_AUTO_FREE sm_row_list rows = { 0 };
	SM_AUTO_FREE sm_row_list path = { 0 };

	SM_TRY(sm_report_rows(report, report->opts->top, &rows));
	sm_json_begin_object(&json, NULL);
	sm_json_report_head(&json, report);
	write_artifacts(&json, &report->profile->artifacts);
	sm_json_string(&json, "by", sm_by_name(report->view->by));
	sm_json_begin_array(&json, "rows");
	sm_vec_each (row, &rows) {
		SM_TRY(sm_view_path(report->view, *row, &path));
		SM_TRY(write_row(&json, report, &path));
		SM_TRY(sm_output_drain(output));
	}
	sm_json_end_array(&json);
	sm_json_end_document(&json);
	return NULL;
}

const struct sm_writer sm_writer_json = {
	.name = "json", .extensions = { ".json" }, .lists_rows = true, .write = write_json
};
