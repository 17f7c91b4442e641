#include "api/analysis.h"
#include "api/options.h"
#include "ops/export.h"

enum { SCOPES = 2 };

struct sm_rows {
	struct sm_analysis *analysis;
	struct sm_arena arena;
	struct sm_report_job job;
	struct sm_report *report;
	sm_row_list order; /* of the rows after the first */
	sm_names frames;
	struct sm_rows_metric *metrics;
	/* By event or metric, then scope. Each is filled when first asked for. */
	struct sm_rows_counts *counts;
	struct sm_rows_estimates *estimates;
};
SM_DEFINE_AUTO(sm_rows)

/* The files are read before the view is known, so they may lack what it needs. */
static struct sm_error *fit_view(const struct sm_load_opts *load, struct sm_view_opts *view)
{
	if (view->by == SM_BY_LINE && load->detail < SM_DETAIL_LINE)
		return sm_error_new(SM_ERROR_USAGE,
				    "for rows by line, load the profile with lines=True (in C, SM_ANALYSIS_LINES)");
	if (view->by == SM_BY_CPU && !load->by_cpu)
		return sm_error_new(SM_ERROR_USAGE,
				    "for rows by CPU, load the profile with cpus=True (in C, SM_ANALYSIS_CPUS)");
	if (!view->by_is_chosen && load->data_rows && !view->callers && !view->bottom_up)
		view->by = (enum sm_by)(SM_BY_DATA + load->data_rows - SM_DATA_NAMES);
	if (sm_by_data_rows(view->by) && sm_by_data_rows(view->by) != load->data_rows)
		return sm_error_new(SM_ERROR_USAGE, "for rows by %s, load the profile with memory=\"%s\"",
				    sm_by_name(view->by), sm_by_name(view->by));
	if (!view->by_is_chosen && load->by_branch)
		view->by = SM_BY_BRANCH;
	if ((view->by == SM_BY_BRANCH) != load->by_branch)
		return sm_error_new(SM_ERROR_USAGE,
				    "rows by branch, and no others, need a profile loaded with branches");
	return NULL;
}

struct sm_error *sm_rows_new(struct sm_analysis *analysis, const struct sm_rows_opts *opts, struct sm_rows **out)
{
	SM_API_LOCALE;
	SM_AUTO(sm_rows) *rows = calloc(1, sizeof(*rows));

	SM_TRY_ALLOC(rows);
	rows->analysis = analysis;
	SM_TRY(sm_api_report_opts(&rows->arena, opts, &rows->job.opts));
	SM_TRY(fit_view(&analysis->load, &rows->job.opts.view));
	rows->job.opts.view.bottom_up &= rows->job.opts.view.by == SM_BY_PATH; /* the other views ignore it */
	SM_API_TRY(sm_report_check(&rows->job.opts));
	rows->job.opts.title = analysis->title;
	rows->job.inputs = analysis->paths;
	rows->job.load = analysis->load;
	SM_API_TRY(sm_report_new(analysis->profile, &rows->job.opts, &rows->report));
	SM_TRY(sm_api_warnings(&analysis->profile->warnings, &analysis->warnings));
	SM_TRY(sm_report_rows(rows->report, rows->job.opts.top, &rows->order));

	size_t count = rows->report->metrics->list.count;
	rows->metrics = sm_api_array(&rows->arena, count, sizeof(*rows->metrics));
	rows->estimates = sm_api_array(&rows->arena, count * SCOPES, sizeof(*rows->estimates));
	rows->counts = sm_api_array(&rows->arena, analysis->profile->events.count * SCOPES, sizeof(*rows->counts));
	SM_TRY_ALLOC(rows->metrics && rows->estimates && rows->counts);
	for (size_t i = 0; i < count; i++) {
		const struct sm_metric *metric = &rows->report->metrics->list.items[i];

		rows->metrics[i] = (struct sm_rows_metric){ metric->name, metric->expr, metric->description,
							    metric->unit, metric->scale };
	}
	*out = SM_TAKE(rows);
	return NULL;
}

size_t sm_rows_count(const struct sm_rows *rows)
{
	return rows->order.count + 1;
}

static sm_row_id row_at(const struct sm_rows *rows, size_t row)
{
	return row ? rows->order.items[row - 1] : SM_ALL;
}

static enum sm_scope scope_at(size_t row, bool total)
{
	return total || !row ? SM_TOTAL : SM_SELF;
}

struct sm_error *sm_rows_frames(struct sm_rows *rows, size_t row, const char *const **frames)
{
	if (row >= sm_rows_count(rows))
		return sm_error_new(SM_ERROR_NOT_FOUND, "no row %zu", row);
	return sm_api_frames(rows->report->view, row_at(rows, row), &rows->frames, frames);
}

const struct sm_rows_metric *sm_rows_metric(const struct sm_rows *rows, size_t index)
{
	return index < rows->report->metrics->list.count ? &rows->metrics[index] : NULL;
}

bool sm_rows_shows(const struct sm_rows *rows, size_t event)
{
	return sm_report_shows(rows->report, event);
}

struct sm_error *sm_rows_counts(struct sm_rows *rows, size_t event, bool total, const struct sm_rows_counts **out)
{
	SM_TRY(sm_analysis_check_event(rows->analysis, event));

	struct sm_rows_counts *column = &rows->counts[event * SCOPES + total];
	size_t count = sm_rows_count(rows);
	if (!column->values) {
		uint64_t *numbers = sm_api_array(&rows->arena, count * 2, sizeof(*numbers));

		SM_TRY_ALLOC(numbers);
		for (size_t row = 0; row < count; row++) {
			struct sm_amount amount = sm_view_amount(rows->report->view, row_at(rows, row),
								 scope_at(row, total), (uint32_t)event);

			numbers[row] = amount.value;
			numbers[count + row] = amount.samples;
		}
		*column = (struct sm_rows_counts){ numbers, numbers + count };
	}
	*out = column;
	return NULL;
}

struct sm_error *sm_rows_estimates(struct sm_rows *rows, size_t metric, bool total,
				   const struct sm_rows_estimates **out)
{
	if (!sm_rows_metric(rows, metric))
		return sm_error_new(SM_ERROR_NOT_FOUND, "no metric %zu", metric);

	struct sm_rows_estimates *column = &rows->estimates[metric * SCOPES + total];
	size_t count = sm_rows_count(rows);
	if (!column->values) {
		double *numbers = sm_api_array(&rows->arena, count * 3, sizeof(*numbers));
		const char **trust = sm_api_array(&rows->arena, count, sizeof(*trust));

		SM_TRY_ALLOC(numbers && trust);
		for (size_t row = 0; row < count; row++) {
			struct sm_estimate estimate = sm_estimate(rows->report->estimator, row_at(rows, row),
								  scope_at(row, total), (uint32_t)metric);

			numbers[row] = estimate.value;
			numbers[count + row] = estimate.low;
			numbers[2 * count + row] = estimate.high;
			trust[row] = sm_trust_name(estimate.trust);
		}
		*column = (struct sm_rows_estimates){ numbers, numbers + count, numbers + 2 * count, trust };
	}
	*out = column;
	return NULL;
}

struct sm_error *sm_rows_write(struct sm_rows *rows, const char *format, const char *path)
{
	SM_API_LOCALE;
	const struct sm_writer *writer;

	SM_API_TRY(sm_writer_find(format, path, &writer));
	/* A pprof or folded file may be rewritten in place, but no format can stand in for a recording. */
	if (!strcmp(rows->report->profile->format ?: "", "perf.data"))
		SM_API_TRY(sm_refuse_overwrite(path, &rows->job.inputs));
	return sm_api_error(sm_report_write(&rows->job, rows->report, writer, path));
}

void sm_rows_free(struct sm_rows *rows)
{
	if (!rows)
		return;
	sm_report_free(rows->report);
	sm_vec_clear(&rows->order);
	sm_vec_clear(&rows->frames);
	sm_arena_clear(&rows->arena);
	free(rows);
}
