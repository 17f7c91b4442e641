#include "api/analysis.h"
#include "api/boundary.h"
#include "export/report.h"

enum { SCOPES = 2, TABLE_WIDTH = 120 };

struct sm_rows {
	struct sm_analysis *analysis;
	struct sm_arena arena;
	struct sm_report_opts opts;
	struct sm_report *report;
	sm_row_list order; /* of the rows after the first */
	sm_row_list path;
	sm_names frames;
	struct sm_rows_metric *metrics;
	/* By event or metric, then scope. Each is filled when first asked for. */
	struct sm_rows_counts *counts;
	struct sm_rows_estimates *estimates;
};
SM_DEFINE_AUTO(sm_rows)

static struct sm_error *find_view(const struct sm_load_opts *load, const char *name, enum sm_by *by)
{
	for (*by = SM_BY_PATH; name && sm_by_name(*by) && strcmp(sm_by_name(*by), name) != 0;)
		++*by;
	if (!sm_by_name(*by))
		return sm_error_new(SM_ERROR_USAGE,
				    "no rows by '%s'; there are path, function, line, module, thread, cpu and branch",
				    name);
	if (*by == SM_BY_LINE && load->detail < SM_DETAIL_LINE)
		return sm_error_new(SM_ERROR_USAGE, "for rows by line, load the profile with lines");
	if (*by == SM_BY_CPU && !load->by_cpu)
		return sm_error_new(SM_ERROR_USAGE, "for rows by CPU, load the profile with cpus");
	if (!name && load->by_branch)
		*by = SM_BY_BRANCH;
	if ((*by == SM_BY_BRANCH) != load->by_branch)
		return sm_error_new(SM_ERROR_USAGE,
				    "rows by branch, and no others, need a profile loaded with branches");
	return NULL;
}

static struct sm_error *take_options(struct sm_rows *rows, const struct sm_rows_opts *given)
{
	struct sm_rows_opts opts = { 0 };
	struct sm_report_opts *report = &rows->opts;

	SM_TRY(sm_api_options(&opts, sizeof(opts), given));
	SM_TRY(sm_api_flags(opts.flags, SM_ROWS_SORT_BY_TOTAL));
	*report = (struct sm_report_opts){
		.view = { .bottom_up = opts.flags & SM_ROWS_BOTTOM_UP,
			  .merge_threads = opts.flags & SM_ROWS_MERGE_THREADS },
		.sort = opts.sort,
		.sort_by_total = opts.flags & SM_ROWS_SORT_BY_TOTAL,
		.has_top = opts.top,
		.top = opts.top,
		.width = TABLE_WIDTH,
		.inputs = rows->analysis->paths,
		.load = &rows->analysis->load,
	};
	SM_TRY(find_view(report->load, opts.by, &report->view.by));
	SM_TRY(sm_api_keep(&rows->arena, &report->sort));
	SM_TRY(sm_api_keep_list(&rows->arena, opts.formulas, &report->metrics.definitions));
	SM_TRY(sm_api_keep_list(&rows->arena, opts.metrics, &report->metrics.selected));
	SM_TRY(sm_api_keep_list(&rows->arena, opts.metric_paths, &report->metrics.paths));
	SM_TRY(sm_api_keep_list(&rows->arena, opts.focus, &report->view.focus));
	return sm_api_keep_list(&rows->arena, opts.ignore, &report->view.ignore);
}

struct sm_error *sm_rows_new(struct sm_analysis *analysis, const struct sm_rows_opts *opts, struct sm_rows **out)
{
	SM_API_LOCALE;
	SM_AUTO(sm_rows) *rows = calloc(1, sizeof(*rows));

	SM_TRY_ALLOC(rows);
	rows->analysis = analysis;
	SM_TRY(take_options(rows, opts));
	SM_TRY(sm_report_new(analysis->profile, &rows->opts, &rows->report));
	SM_TRY(sm_report_rows(rows->report, rows->opts.top, &rows->order));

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
	rows->path.count = rows->frames.count = 0;
	if (row)
		SM_TRY(sm_view_path(rows->report->view, row_at(rows, row), &rows->path));
	sm_vec_each (step, &rows->path)
		SM_TRY(sm_vec_push(&rows->frames, sm_view_label(rows->report->view, *step)->name));
	SM_TRY(sm_vec_push(&rows->frames, NULL));
	*frames = rows->frames.items;
	return NULL;
}

const struct sm_rows_metric *sm_rows_metric(const struct sm_rows *rows, size_t index)
{
	return index < rows->report->metrics->list.count ? &rows->metrics[index] : NULL;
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
	SM_AUTO(sm_output) *output = NULL;
	const struct sm_writer *writer;

	SM_TRY(sm_writer_find(format, path, &writer));
	SM_TRY(sm_output_open(path, &output));
	SM_TRY(writer->write(rows->report, output));
	return sm_output_commit(output);
}

void sm_rows_free(struct sm_rows *rows)
{
	if (!rows)
		return;
	sm_report_free(rows->report);
	sm_vec_clear(&rows->order);
	sm_vec_clear(&rows->path);
	sm_vec_clear(&rows->frames);
	sm_arena_clear(&rows->arena);
	free(rows);
}
