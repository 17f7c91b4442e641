/* Chrome's trace events, for Perfetto and chrome://tracing. A timeline needs every interval, so it rereads the files.
 */
#include "export/report.h"

#include <sys/stat.h>

#include "base/json.h"
#include "base/number.h"
#include "import/selfprofile/directory.h"
#include "import/selfprofile/file.h"

struct trace {
	const struct sm_report *report;
	struct sm_output *output;
	struct sm_json json;
	const struct sm_event *counter; /* the axis */
	struct sm_buf number;
	struct sm_map kept_threads; /* of the current file */
	const struct sm_mm_file *file;
	uint64_t shift; /* of the current file along the axis */
};

static void trace_clear(struct trace *trace)
{
	sm_buf_clear(&trace->number);
	sm_map_clear(&trace->kept_threads);
}

static bool is_wall_time(const struct sm_event *event)
{
	return !strcmp(event->name, "wall-time");
}

/* The format's only unit is the microsecond, so one count is drawn as one nanosecond. */
static void put_position(struct trace *trace, const char *key, uint64_t value)
{
	sm_buf_truncate(&trace->number, 0);
	sm_number_fixed(&trace->number, value, 3);
	sm_json_raw(&trace->json, key, sm_buf_text(&trace->number));
}

static void begin_event(struct trace *trace, const char *phase, const char *name, uint32_t thread)
{
	trace->json.break_line = true;
	sm_json_begin_object(&trace->json, NULL);
	sm_json_string(&trace->json, "ph", phase);
	sm_json_string(&trace->json, "name", name);
	sm_json_signed(&trace->json, "pid", SM_MAX(trace->file->metadata.pid, 0));
	sm_json_unsigned(&trace->json, "tid", thread);
}

static void put_name(struct trace *trace, const char *what, uint32_t thread, const char *name)
{
	begin_event(trace, "M", what, thread);
	sm_json_begin_object(&trace->json, "args");
	sm_json_string(&trace->json, "name", name);
	sm_json_end_object(&trace->json);
	sm_json_end_object(&trace->json);
}

static struct sm_error *put_event(struct trace *trace, struct sm_mm_file *file, const struct sm_mm_event *event)
{
	const struct sm_load_opts *load = trace->report->opts->load;
	bool is_interval = sm_mm_is_interval(event), counts = strcmp(trace->counter->unit, "ns") != 0;
	const char *arguments = NULL;

	if (!load || !load->by_argument)
		SM_TRY(sm_mm_file_arguments(file, event, &arguments));
	begin_event(trace, is_interval ? "X" : "i", sm_mm_label(file, event->label), event->thread);
	sm_json_string(&trace->json, "cat", sm_intern_get(&file->kind_names, event->kind_name));
	put_position(trace, "ts", event->start + trace->shift);
	if (is_interval)
		put_position(trace, "dur", event->end - event->start);
	if (arguments || (counts && is_interval)) {
		sm_json_begin_object(&trace->json, "args");
		if (arguments)
			sm_json_string(&trace->json, "arguments", arguments);
		if (counts && is_interval)
			sm_json_unsigned(&trace->json, trace->counter->name, event->end - event->start);
		sm_json_end_object(&trace->json);
	}
	sm_json_end_object(&trace->json);
	return sm_output_drain(trace->output);
}

/* The profile was loaded through the filters, so its tasks are the threads to keep. */
static struct sm_error *name_threads(struct trace *trace)
{
	const struct sm_profile *profile = trace->report->profile;

	sm_map_clear(&trace->kept_threads);
	for (uint32_t i = 0; i < sm_intern_count(&profile->tasks); i++) {
		const struct sm_task *task = sm_profile_task(profile, i);

		if (task->pid != trace->file->metadata.pid)
			continue;
		SM_TRY(sm_map_put(&trace->kept_threads, (uint32_t)task->tid, true));
		put_name(trace, "thread_name", (uint32_t)task->tid, sm_profile_string(profile, task->name));
	}
	return NULL;
}

static struct sm_error *name_process(struct trace *trace)
{
	const char *command = trace->file->metadata.command;
	SM_SCOPED(sm_buf) name = { 0 };

	if (!is_wall_time(trace->counter))
		sm_buf_printf(&name, "[axis: %s, one drawn as 1 ns] ", trace->counter->name);
	sm_buf_puts(&name, command ? command : trace->file->name);
	put_name(trace, "process_name", 0, sm_buf_text(&name));
	return sm_buf_check(&name);
}

/* Backwards, so that of two equal intervals the parent comes first, which is how viewers nest them. */
static struct sm_error *put_events(struct trace *trace, struct sm_mm_file *file)
{
	for (uint64_t left = file->event_count; left;) {
		size_t count = SM_MIN(left, SM_MM_BATCH);

		left -= count;
		SM_TRY(sm_mm_file_decode(file, left, count));
		while (count--) {
			const struct sm_mm_event *event = &file->events[count];

			if (event->end != SM_MM_INTEGER && sm_map_get(&trace->kept_threads, event->thread, false))
				SM_TRY(put_event(trace, file, event));
		}
	}
	return NULL;
}

static struct sm_error *put_file(struct trace *trace, struct sm_input *input)
{
	const struct sm_load_opts *load = trace->report->opts->load;
	uint64_t origin = trace->report->profile->origin.wall_time_ns;
	SM_AUTO(sm_mm_file) *file = NULL;

	if (!input->head_size)
		return NULL;
	SM_TRY(sm_mm_file_open(input, load && load->by_argument, &file));
	if (strcmp(file->metadata.counter, trace->counter->name) != 0)
		return NULL;
	trace->file = file;
	trace->shift = is_wall_time(trace->counter) && file->metadata.start_time > origin
			       ? file->metadata.start_time - origin
			       : 0;
	SM_TRY(name_process(trace));
	SM_TRY(name_threads(trace));
	return put_events(trace, file);
}

static struct sm_error *put_entry(struct trace *trace, const char *path)
{
	SM_AUTO(sm_input) *input = NULL;

	SM_TRY(sm_selfprofile_open_entry(path, &input));
	return put_file(trace, input);
}

static struct sm_error *put_input(struct trace *trace, const char *path)
{
	SM_SCOPED(sm_selfprofile_list) list = { 0 };
	struct stat status;

	if (!strcmp(path, "-") || stat(path, &status) || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
		return sm_error_new(SM_ERROR_USAGE,
				    "%s: a Chrome trace reads its input twice; save that to a file first", path);
	if (S_ISREG(status.st_mode))
		return put_entry(trace, path);
	SM_TRY(sm_selfprofile_list_directory(&list, path));
	sm_vec_each (entry, &list.entries)
		SM_TRY(put_entry(trace, entry->path));
	return NULL;
}

/* Wall time where it is among the events shown, as only that lines threads up. */
static const struct sm_event *choose_axis(const struct sm_report *report)
{
	const struct sm_event *events = report->profile->events.items;

	sm_vec_each (index, &report->events)
		if (is_wall_time(&events[*index]))
			return &events[*index];
	return &events[report->main_event];
}

static struct sm_error *write_chrome(struct sm_report *report, struct sm_output *output)
{
	const struct sm_view_opts *view = &report->opts->view;

	if (strcmp(report->profile->format, "selfprofile") != 0)
		return sm_error_new(SM_ERROR_USAGE, "a Chrome trace needs the intervals of .mm_profdata files, which "
						    "samples lack; try --format speedscope or html");
	if (view->focus.count || view->ignore.count)
		return sm_error_new(SM_ERROR_USAGE,
				    "a Chrome trace holds whole threads; leave out --focus and --ignore");

	SM_SCOPED(trace) trace = { report, output, { .out = &output->buf }, choose_axis(report) };
	sm_json_begin_object(&trace.json, NULL);
	sm_json_string(&trace.json, "displayTimeUnit", "ns");
	sm_json_begin_object(&trace.json, "otherData");
	sm_json_string(&trace.json, "counter", trace.counter->name);
	sm_json_string(&trace.json, "unit", trace.counter->unit);
	sm_json_end_object(&trace.json);
	sm_json_begin_array(&trace.json, "traceEvents");
	sm_vec_each (path, &report->opts->inputs)
		SM_TRY(put_input(&trace, *path));
	sm_json_end_array(&trace.json);
	sm_json_end_object(&trace.json);
	sm_buf_putc(&output->buf, '\n');
	return sm_buf_check(&trace.number);
}

const struct sm_writer sm_writer_chrome = {
	.name = "chrome",
	.extensions = { ".trace.json", ".trace" },
	.write = write_chrome,
};
