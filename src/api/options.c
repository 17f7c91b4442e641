#include "api/options.h"

#include "ops/inputs.h"

static struct sm_error *take_ids(struct sm_arena *arena, const char *name, const char *text, sm_id_ranges *kept)
{
	SM_AUTO_FREE sm_id_ranges ranges = { 0 };

	if (!text)
		return NULL;
	SM_TRY(sm_error_prefix(sm_filter_parse_ids(&ranges, text), "%s", name));
	SM_TRY_ALLOC(kept->items = sm_api_array(arena, ranges.count, sizeof(*ranges.items)));
	sm_vec_each (range, &ranges)
		kept->items[kept->count++] = *range;
	return NULL;
}

static struct sm_error *find_view(const char *name, enum sm_by *by)
{
	for (*by = SM_BY_PATH; sm_by_name(*by); ++*by)
		if (!name || !strcmp(sm_by_name(*by), name))
			return NULL;
	return sm_error_new(SM_ERROR_USAGE,
			    "no rows by '%s'; there are path, function, line, module, thread, cpu, branch, process, "
			    "comm, data, cacheline and level",
			    name);
}

static struct sm_error *take_memory_view(const char *name, struct sm_load_opts *load)
{
	enum sm_by by;

	if (!name)
		return NULL;
	SM_TRY(find_view(name, &by));
	if (!(load->data_rows = sm_by_data_rows(by)))
		return sm_error_new(SM_ERROR_USAGE, "memory is 'data', 'cacheline' or 'level', and not '%s'", name);
	load->detail = by == SM_BY_CACHELINE ? SM_DETAIL_LINE : load->detail;
	return NULL;
}

struct sm_error *sm_api_load_opts(struct sm_arena *arena, const struct sm_analysis_opts *given,
				  struct sm_load_opts *load)
{
	struct sm_analysis_opts opts = { 0 };

	SM_TRY(sm_api_options(&opts, sizeof(opts), given));
	SM_TRY(sm_api_flags(opts.flags, SM_ANALYSIS_BY_ARGUMENT));
	*load = (struct sm_load_opts){
		.symfs = opts.symfs,
		.kallsyms = opts.kallsyms,
		.build_id_dir = opts.build_id_dir,
		.itrace = opts.itrace,
		.detail = opts.flags & SM_ANALYSIS_LINES ? SM_DETAIL_LINE : SM_DETAIL_FUNCTION,
		.by_cpu = opts.flags & SM_ANALYSIS_CPUS,
		.by_branch = opts.flags & SM_ANALYSIS_BRANCHES,
		.by_argument = opts.flags & SM_ANALYSIS_BY_ARGUMENT,
		.no_inline = opts.flags & SM_ANALYSIS_NO_INLINE,
		.no_itrace = opts.flags & SM_ANALYSIS_NO_ITRACE,
		.no_demangle = opts.flags & SM_ANALYSIS_NO_DEMANGLE,
		.threads = opts.threads,
	};
	SM_TRY(sm_api_keep(arena, &load->symfs));
	SM_TRY(sm_api_keep(arena, &load->kallsyms));
	SM_TRY(sm_api_keep(arena, &load->build_id_dir));
	SM_TRY(sm_api_keep(arena, &load->itrace));
	SM_TRY(sm_api_keep_list(arena, opts.columns, &load->columns));
	SM_TRY(sm_api_keep_list(arena, opts.comms, &load->filter.thread_names));
	SM_TRY(sm_api_keep_list(arena, opts.touching, &load->filter.touched));
	SM_TRY(take_memory_view(opts.memory, load));
	SM_TRY(take_ids(arena, "pid", opts.pid, &load->filter.pids));
	SM_TRY(take_ids(arena, "tid", opts.tid, &load->filter.tids));
	SM_TRY(take_ids(arena, "cpu", opts.cpu, &load->filter.cpus));
	return opts.time ? sm_error_prefix(sm_filter_parse_time(&load->filter, opts.time), "time") : NULL;
}

struct sm_error *sm_api_metric_opts(struct sm_arena *arena, const char *const *formulas, const char *const *selected,
				    const char *const *paths, struct sm_metric_opts *metrics)
{
	SM_TRY(sm_api_keep_list(arena, formulas, &metrics->definitions));
	SM_TRY(sm_api_keep_list(arena, selected, &metrics->selected));
	return sm_api_keep_list(arena, paths, &metrics->paths);
}

struct sm_error *sm_api_report_opts(struct sm_arena *arena, const struct sm_rows_opts *given,
				    struct sm_report_opts *report)
{
	struct sm_rows_opts opts = { 0 };

	SM_TRY(sm_api_options(&opts, sizeof(opts), given));
	SM_TRY(sm_api_flags(opts.flags, SM_ROWS_NO_CHILDREN));
	*report = (struct sm_report_opts){
		.view = { .by_is_chosen = opts.by,
			  .callers = opts.callers,
			  .bottom_up = opts.flags & SM_ROWS_BOTTOM_UP,
			  .merge_threads = opts.flags & SM_ROWS_MERGE_THREADS,
			  .fold_kernel = opts.flags & SM_ROWS_FOLD_KERNEL },
		.sort = opts.sort,
		.sort_by_total = opts.flags & SM_ROWS_SORT_BY_TOTAL,
		.no_children = opts.flags & SM_ROWS_NO_CHILDREN,
		.has_top = opts.top,
		.top = opts.top,
		.min_percent = opts.percent_limit,
		.tree = opts.flags & SM_ROWS_TREE,
		.color = opts.flags & SM_ROWS_COLOR,
		.wants_source = opts.flags & SM_ROWS_SOURCE,
		.width = SM_API_TABLE_WIDTH,
	};
	SM_TRY(find_view(opts.by, &report->view.by));
	SM_TRY(sm_api_keep(arena, &report->sort));
	SM_TRY(sm_api_keep(arena, &report->view.callers));
	SM_TRY(sm_api_keep_list(arena, opts.show, &report->show));
	SM_TRY(sm_api_keep_list(arena, opts.focus, &report->view.focus));
	SM_TRY(sm_api_keep_list(arena, opts.ignore, &report->view.ignore));
	SM_TRY(sm_api_keep_list(arena, opts.hide, &report->view.hide));
	SM_TRY(sm_api_keep_list(arena, opts.only, &report->view.only));
	return sm_api_metric_opts(arena, opts.formulas, opts.metrics, opts.metric_paths, &report->metrics);
}
