#include "ops/report.h"

#include "analysis/selection.h"
#include "pt/itrace.h"

enum { HEAVIEST_FOR_A_SCREEN = 512, LINES_FOR_A_SCREEN = 1024 };

struct sm_error *sm_report_check(const struct sm_report_opts *opts)
{
	if (opts->view.by != SM_BY_PATH && (opts->tree || opts->view.callers || opts->view.bottom_up))
		return sm_error_new(SM_ERROR_USAGE,
				    "--tree, --callers and --bottom-up show paths, and do not go with --by %s",
				    sm_by_name(opts->view.by));
	return NULL;
}

bool sm_report_is_plain(const struct sm_report_opts *opts)
{
	const struct sm_view_opts *view = &opts->view;

	return !view->by_is_chosen && view->by == SM_BY_PATH && !sm_view_selects(view) && !view->bottom_up &&
	       !sm_view_removes_frames(view) && !opts->show.count && !opts->sort && !opts->sort_by_total &&
	       !opts->has_top && !opts->tree && opts->min_percent == 0;
}

struct sm_error *sm_report_load(struct sm_report_job *job, const struct sm_writer *writer, struct sm_profile **out)
{
	struct sm_report_opts *opts = &job->opts;

	if (!opts->view.by_is_chosen && !opts->tree && sm_itrace_wants_branch_view(job->load.itrace))
		opts->view.by = SM_BY_BRANCH;
	sm_load_for_view(&job->load, opts->view.by);
	/* A flame graph has the data as a last frame below each stack. */
	if (job->load.data_rows && writer && writer->draws_stacks)
		opts->view.by = SM_BY_PATH;
	job->load.timeline = writer && writer->is_page;
	if (job->load.timeline && !job->load.data_rows && !job->load.by_branch) {
		job->load.data_rows = SM_DATA_NAMES;
		job->load.may_lack_data = true;
		opts->view.hides_data = true;
	}
	if (writer && !strcmp(writer->name, "table") && !opts->has_top && !opts->sort && !opts->sort_by_total &&
	    !opts->tree)
		opts->view.heaviest = HEAVIEST_FOR_A_SCREEN;
	if (opts->view.heaviest && !opts->show.count && !opts->view.focus.count && !opts->view.ignore.count &&
	    job->inputs.count == 1)
		job->load.most_lines = LINES_FOR_A_SCREEN;
	opts->view.self_only = sm_report_omits_totals(opts) && writer && writer->lists_rows;
	job->load.without_callers = opts->view.self_only && !sm_view_selects(&opts->view) && !opts->view.fold_kernel &&
				    !sm_view_hides(&opts->view);
	if (writer && writer->stores_profile && sm_report_is_plain(opts))
		opts->view.heaviest = 1; /* it needs no rows */
	job->load.untimed_accesses = sm_by_data_rows(opts->view.by) && writer && !writer->is_page &&
				     !writer->stores_profile && !opts->sort && !opts->metrics.definitions.count &&
				     !opts->metrics.selected.count;
	opts->prefers_latency = !writer || !strcmp(writer->name, "table") || !strcmp(writer->name, "html") ||
				!strcmp(writer->name, "svg");
	opts->overview &= opts->view.by == SM_BY_PATH;
	job->load.exact_totals |= opts->overview;
	return sm_load(job->inputs.items, job->inputs.count, &job->load, out);
}

const char *sm_report_title(struct sm_arena *arena, const sm_names *inputs)
{
	const char *first = strcmp(*inputs->items, "-") ? *inputs->items : "standard input";

	return inputs->count > 1 ? sm_arena_printf(arena, "%s and %zu more", first, inputs->count - 1) : first;
}
