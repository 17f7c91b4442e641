#include "ops/report.h"

#include <sys/stat.h>

#include "import/selfprofile/directory.h"
#include "import/selfprofile/file.h"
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

	return !view->by_is_chosen && view->by == SM_BY_PATH && !view->focus.count && !view->ignore.count &&
	       !view->callers && !view->bottom_up && !sm_view_removes_frames(view) && !opts->show.count &&
	       !opts->sort && !opts->sort_by_total && !opts->has_top && !opts->tree && opts->min_percent == 0;
}

struct sm_error *sm_report_load(struct sm_report_job *job, const struct sm_writer *writer, struct sm_profile **out)
{
	struct sm_report_opts *opts = &job->opts;

	if (!opts->view.by_is_chosen && !opts->tree && sm_itrace_wants_branch_view(job->load.itrace))
		opts->view.by = SM_BY_BRANCH;
	sm_load_for_view(&job->load, opts->view.by);
	/* A flame graph has the data as a last frame below each stack. */
	if (job->load.data_rows && writer && (!strcmp(writer->name, "svg") || !strcmp(writer->name, "speedscope")))
		opts->view.by = SM_BY_PATH;
	job->load.timeline = writer && writer->wants_timeline;
	if (writer && !strcmp(writer->name, "table") && !opts->has_top && !opts->sort && !opts->sort_by_total &&
	    !opts->tree)
		opts->view.heaviest = HEAVIEST_FOR_A_SCREEN;
	if (opts->view.heaviest && !opts->show.count && !opts->view.focus.count && !opts->view.ignore.count &&
	    job->inputs.count == 1)
		job->load.most_lines = LINES_FOR_A_SCREEN;
	job->load.untimed_accesses = sm_by_data_rows(opts->view.by) && writer && !writer->wants_timeline &&
				     strcmp(writer->name, "pprof") != 0 && !opts->sort &&
				     !opts->metrics.definitions.count && !opts->metrics.selected.count;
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

static struct sm_error *visit_event(struct sm_mm_file *file, const struct sm_mm_event *event,
				    const struct sm_timeline_visitor *visitor)
{
	struct sm_interval interval = { .name = sm_mm_label(file, event->label),
					.kind = sm_intern_get(&file->kind_names, event->kind_name),
					.thread = event->thread,
					.start = event->start,
					.end = event->end,
					.is_instant = !sm_mm_is_interval(event) };

	if (!file->with_arguments)
		SM_TRY(sm_mm_file_arguments(file, event, &interval.arguments));
	return visitor->interval(visitor->context, &interval);
}

static struct sm_error *walk_file(const char *path, bool by_argument, const struct sm_timeline_visitor *visitor)
{
	SM_AUTO(sm_input) *input = NULL;
	SM_AUTO(sm_mm_file) *file = NULL;

	SM_TRY(sm_selfprofile_open_entry(path, &input));
	if (input->head_size)
		SM_TRY(sm_mm_file_open(input, by_argument, &file));
	if (!file || strcmp(file->metadata.counter, visitor->counter) != 0)
		return NULL;
	SM_TRY(visitor->process(visitor->context, file->metadata.pid, file->metadata.command ?: file->name,
				file->metadata.start_time));
	/* Backwards, as a file has each interval after those within it. */
	for (uint64_t left = file->event_count; left;) {
		size_t count = SM_MIN(left, SM_MM_BATCH);

		left -= count;
		SM_TRY(sm_mm_file_decode(file, left, count));
		while (count--)
			if (file->events[count].end != SM_MM_INTEGER)
				SM_TRY(visit_event(file, &file->events[count], visitor));
	}
	return NULL;
}

static struct sm_error *walk_timeline(const void *source, const struct sm_timeline_visitor *visitor)
{
	const struct sm_report_job *job = source;

	sm_vec_each (path, &job->inputs) {
		SM_SCOPED(sm_selfprofile_list) list = { 0 };
		struct stat status;

		if (!strcmp(*path, "-") || stat(*path, &status) ||
		    !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
			return sm_error_new(SM_ERROR_USAGE,
					    "%s: a Chrome trace reads its input twice; save that to a file first",
					    *path);
		SM_TRY(S_ISREG(status.st_mode) ? walk_file(*path, job->load.by_argument, visitor)
					       : sm_selfprofile_list_directory(&list, *path));
		sm_vec_each (entry, &list.entries)
			SM_TRY(walk_file(entry->path, job->load.by_argument, visitor));
	}
	return NULL;
}

struct sm_error *sm_report_write(struct sm_report_job *job, struct sm_report *report, const struct sm_writer *writer,
				 const char *path)
{
	SM_AUTO(sm_output) *output = NULL;

	job->opts.walk_timeline = walk_timeline;
	job->opts.timeline_source = job;
	SM_TRY(sm_output_open(path, &output));
	SM_TRY(writer->write(report, output));
	return sm_output_commit(output);
}
