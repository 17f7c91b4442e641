#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "export/report.h"

static const char *const scope_names[] = { "self", "total" };

struct csv {
	struct sm_report *report;
	struct sm_buf *out;
	struct sm_buf cell;
	sm_row_list path;
	size_t extra_columns;
};

static void csv_clear(struct csv *csv)
{
	sm_buf_clear(&csv->cell);
	sm_vec_clear(&csv->path);
}

static void end_text_cell(struct csv *csv)
{
	sm_text_csv_cell(csv->out, sm_buf_text(&csv->cell));
	csv->out->failed |= csv->cell.failed;
	sm_buf_truncate(&csv->cell, 0);
}

static void write_heading(struct csv *csv, enum sm_scope scope, const char *name, const char *part)
{
	sm_buf_putc(csv->out, ',');
	sm_buf_printf(&csv->cell, "%s %s%s", scope_names[scope], name, part);
	end_text_cell(csv);
}

static void write_header(struct csv *csv)
{
	const struct sm_report *report = csv->report;

	sm_buf_puts(csv->out, sm_by_name(report->view->by));
	for (enum sm_scope scope = SM_SELF; scope <= (sm_report_omits_totals(report->opts) ? SM_SELF : SM_TOTAL);
	     scope++) {
		sm_vec_each (event, &report->events) {
			write_heading(csv, scope, report->profile->events.items[*event].name, "");
			write_heading(csv, scope, report->profile->events.items[*event].name, " samples");
		}
		sm_vec_each (metric, &report->metrics->list) {
			write_heading(csv, scope, metric->name, "");
			write_heading(csv, scope, metric->name, " low");
			write_heading(csv, scope, metric->name, " high");
			write_heading(csv, scope, metric->name, " trust");
		}
	}
	for (size_t i = 0; i < csv->extra_columns; i++)
		sm_buf_printf(csv->out, ",%s", report->profile->extra.columns.items[i].name);
	sm_buf_putc(csv->out, '\n');
}

static void write_number(struct sm_buf *out, double value)
{
	sm_buf_putc(out, ',');
	if (isfinite(value))
		sm_number_double(out, value);
}

static void write_scope(struct csv *csv, sm_row_id row, enum sm_scope scope)
{
	struct sm_report *report = csv->report;

	sm_vec_each (event, &report->events) {
		struct sm_amount amount = sm_view_amount(report->view, row, scope, *event);

		sm_buf_putc(csv->out, ',');
		sm_number_fixed(csv->out, amount.value, report->profile->events.items[*event].decimals);
		sm_buf_putc(csv->out, ',');
		sm_number_unsigned(csv->out, amount.samples);
	}
	for (uint32_t metric = 0; metric < report->metrics->list.count; metric++) {
		struct sm_estimate estimate = sm_estimate(report->estimator, row, scope, metric);

		write_number(csv->out, estimate.value);
		write_number(csv->out, estimate.low);
		write_number(csv->out, estimate.high);
		sm_buf_printf(csv->out, ",%s", estimate.trust ? sm_trust_name(estimate.trust) : "");
	}
}

static struct sm_error *write_row(struct csv *csv, sm_row_id row)
{
	const struct sm_view *view = csv->report->view;
	const int64_t *extra = sm_report_extra(csv->report, row);

	SM_TRY(sm_view_path(view, row, &csv->path));
	sm_vec_each (step, &csv->path) {
		const char *name = sm_view_label(view, *step)->name;

		sm_buf_puts(&csv->cell, step == csv->path.items ? "" : ";");
		if (view->is_tree)
			sm_report_folded_name(name, &csv->cell);
		else
			sm_buf_puts(&csv->cell, name);
	}
	end_text_cell(csv);
	write_scope(csv, row, SM_SELF);
	if (!sm_report_omits_totals(csv->report->opts))
		write_scope(csv, row, SM_TOTAL);
	for (size_t i = 0; i < csv->extra_columns; i++)
		sm_buf_printf(csv->out, extra ? ",%lld" : ",", extra ? (long long)extra[i] : 0);
	sm_buf_putc(csv->out, '\n');
	return NULL;
}

static struct sm_error *write_csv(struct sm_report *report, struct sm_output *output)
{
	SM_SCOPED(csv) csv = { .report = report, .out = &output->buf };
	SM_AUTO_FREE sm_row_list rows = { 0 };

	csv.extra_columns = report->view->by == SM_BY_FUNCTION ? report->profile->extra.columns.count : 0;
	SM_TRY(sm_report_rows(report, report->opts->top, &rows));
	write_header(&csv);
	sm_vec_each (row, &rows) {
		SM_TRY(write_row(&csv, *row));
		SM_TRY(sm_output_drain(output));
	}
	return NULL;
}

const struct sm_writer sm_writer_csv = {
	.name = "csv", .extensions = { ".csv" }, .lists_rows = true, .write = write_csv
};
