#include "ops/export.h"

#include <sys/stat.h>

#include "import/selfprofile/directory.h"
#include "import/selfprofile/file.h"
#include "ops/annotate.h"

#define LEAST_ANNOTATED 0.002 /* of an event */

enum { MOST_ANNOTATED = 24, MOST_BY_OTHER_EVENTS = 4 };

struct sm_error *sm_export_check(const struct sm_report_opts *opts, const struct sm_writer *writer)
{
	return opts->wants_source && !writer->is_page
		       ? sm_error_new(SM_ERROR_USAGE, "--source is for the page, as in -o profile.html; in a terminal, "
						      "use 'stackmeter annotate'")
		       : NULL;
}

static struct sm_error *check_rereadable(const char *path, const char *reader, bool *is_directory)
{
	struct stat status;

	if (!strcmp(path, "-") || stat(path, &status) || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
		return sm_error_new(SM_ERROR_USAGE, "%s: %s reads its input twice; save that to a file first", path,
				    reader);
	*is_directory = S_ISDIR(status.st_mode);
	return NULL;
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
		bool is_directory = false;

		SM_TRY(check_rereadable(*path, "a Chrome trace", &is_directory));
		SM_TRY(is_directory ? sm_selfprofile_list_directory(&list, *path)
				    : walk_file(*path, job->load.by_argument, visitor));
		sm_vec_each (entry, &list.entries)
			SM_TRY(walk_file(entry->path, job->load.by_argument, visitor));
	}
	return NULL;
}

static struct sm_error *walk_samples(const void *source, struct sm_sample_visitor visitor)
{
	const struct sm_report_job *job = source;
	SM_SCOPED(sm_warnings) said_already = { 0 };

	sm_vec_each (path, &job->inputs) {
		SM_TRY(check_rereadable(*path, "a format in time order", &(bool){ false }));
		SM_TRY(sm_walk(*path, &job->load, visitor, &said_already));
	}
	return NULL;
}

static struct sm_error *add_hottest(const struct sm_view *view, uint32_t event, size_t most, sm_names *names)
{
	SM_SCOPED(sm_ranking) ranking = sm_ranking_of_top(most);
	double least = LEAST_ANNOTATED * (double)sm_view_amount(view, SM_ALL, SM_TOTAL, event).value;

	for (sm_row_id row = 1; row < view->rows.count; row++) {
		double amount = (double)sm_view_amount(view, row, SM_SELF, event).value;

		if (amount > least &&
		    !(sm_view_label(view, row)->flags & (SM_FRAME_UNSAMPLED | SM_FRAME_WAIT | SM_FRAME_KERNEL)))
			SM_TRY(sm_ranking_add(&ranking, (struct sm_ranked){ { amount }, row }));
	}
	sm_ranking_settle(&ranking);
	sm_vec_each (ranked, &ranking.best) {
		const char *name = sm_view_label(view, ranked->row)->name;
		bool is_listed = false;

		sm_vec_each (listed, names)
			is_listed |= *listed == name;
		SM_TRY(is_listed ? NULL : sm_vec_push(names, name));
	}
	return NULL;
}

struct gathering {
	struct sm_report_opts *opts;
	struct sm_arena *arena;
};

static struct sm_error *keep_source(void *context, const struct sm_annotated *annotated)
{
	struct gathering *gathering = context;
	SM_AUTO(sm_output) *output = NULL;

	SM_TRY(sm_output_in_memory(&output));
	SM_TRY(sm_annotated_write_json(annotated, output));

	struct sm_function_source source = { sm_arena_strdup(gathering->arena, annotated->annotation.wanted),
					     sm_arena_strdup(gathering->arena, output->buf.data) };
	SM_TRY_ALLOC(source.name && source.json);
	return sm_vec_push(&gathering->opts->sources, source);
}

static struct sm_error *gather_sources(struct sm_report_job *job, const struct sm_report *report,
				       struct sm_arena *arena)
{
	struct sm_view_opts opts = sm_report_function_opts(report);
	SM_AUTO(sm_view) *view = NULL;
	SM_AUTO_FREE sm_names names = { 0 };

	if (strcmp(report->profile->format ?: "", "perf.data") != 0)
		return sm_error_new(SM_ERROR_USAGE, "--source needs a perf.data; other inputs do not lead to the code");
	sm_vec_each (path, &job->inputs)
		SM_TRY(check_rereadable(*path, "--source", &(bool){ false }));
	opts.callers = NULL;
	opts.bottom_up = false;
	SM_TRY(sm_view_new(report->profile, &opts, &view));
	sm_vec_each (event, &report->events)
		if (!report->profile->events.items[*event].waiting)
			SM_TRY(add_hottest(view, *event,
					   *event == report->main_event ? MOST_ANNOTATED : MOST_BY_OTHER_EVENTS,
					   &names));
	return sm_annotate_each(job, &names, keep_source, &(struct gathering){ &job->opts, arena });
}

static struct sm_error *write_to(struct sm_report *report, const struct sm_writer *writer, const char *path)
{
	SM_AUTO(sm_output) *output = NULL;

	SM_TRY(sm_output_open(path, &output));
	SM_TRY(writer->write(report, output));
	return sm_output_commit(output);
}

struct sm_error *sm_report_write(struct sm_report_job *job, struct sm_report *report, const struct sm_writer *writer,
				 const char *path)
{
	SM_SCOPED(sm_arena) arena = { 0 };

	job->opts.filter = &job->load.filter;
	job->opts.walk_timeline = walk_timeline;
	job->opts.walk_samples = walk_samples;
	job->opts.timeline_source = job;

	struct sm_error *error = job->opts.wants_source && writer->is_page ? gather_sources(job, report, &arena) : NULL;
	error = error ?: write_to(report, writer, path);
	sm_vec_clear(&job->opts.sources);
	return error;
}
