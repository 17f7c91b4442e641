/* Chrome's trace events, for Perfetto and chrome://tracing. */
#include "export/report.h"

#include "analysis/pattern.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/number.h"

struct trace {
	const struct sm_report *report;
	struct sm_output *output;
	struct sm_json json;
	const struct sm_event *counter; /* the axis */
	struct sm_buf number;
	struct sm_hiding hiding;
	/* Of the current process: */
	struct sm_map kept_threads;
	int32_t pid;
	uint64_t shift; /* along the axis */
};

static void trace_clear(struct trace *trace)
{
	sm_buf_clear(&trace->number);
	sm_hiding_clear(&trace->hiding);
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
	sm_json_begin_line(&trace->json);
	sm_json_string(&trace->json, "ph", phase);
	sm_json_string(&trace->json, "name", name);
	sm_json_signed(&trace->json, "pid", SM_MAX(trace->pid, 0));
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

static struct sm_error *put_interval(void *context, const struct sm_interval *interval)
{
	struct trace *trace = context;
	bool counts = !interval->is_instant && strcmp(trace->counter->unit, "ns") != 0;

	if (!sm_map_get(&trace->kept_threads, interval->thread, false) ||
	    sm_hiding_hides(&trace->hiding, interval->name))
		return NULL;
	begin_event(trace, interval->is_instant ? "i" : "X", interval->name, interval->thread);
	sm_json_string(&trace->json, "cat", interval->kind);
	put_position(trace, "ts", interval->start + trace->shift);
	if (!interval->is_instant)
		put_position(trace, "dur", interval->end - interval->start);
	if (interval->arguments || counts) {
		sm_json_begin_object(&trace->json, "args");
		if (interval->arguments)
			sm_json_string(&trace->json, "arguments", interval->arguments);
		if (counts)
			sm_json_unsigned(&trace->json, trace->counter->name, interval->end - interval->start);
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

		if (task->pid != trace->pid)
			continue;
		SM_TRY(sm_map_put(&trace->kept_threads, (uint32_t)task->tid, true));
		put_name(trace, "thread_name", (uint32_t)task->tid, sm_profile_string(profile, task->name));
	}
	return NULL;
}

static struct sm_error *put_process(void *context, int32_t pid, const char *command, uint64_t start_time)
{
	struct trace *trace = context;
	uint64_t origin = trace->report->profile->origin.wall_time_ns;
	SM_SCOPED(sm_buf) name = { 0 };

	trace->pid = pid;
	trace->shift = is_wall_time(trace->counter) && start_time > origin ? start_time - origin : 0;
	if (!is_wall_time(trace->counter))
		sm_buf_printf(&name, "[axis: %s, one drawn as 1 ns] ", trace->counter->name);
	sm_buf_puts(&name, command);
	put_name(trace, "process_name", 0, sm_buf_text(&name));
	return sm_buf_check(&name) ?: name_threads(trace);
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
	struct sm_timeline_visitor visitor = { trace.counter->name, put_process, put_interval, &trace };
	SM_TRY(sm_hiding_make(report->profile, view, &trace.hiding));
	sm_json_begin_object(&trace.json, NULL);
	sm_json_string(&trace.json, "displayTimeUnit", "ns");
	sm_json_begin_object(&trace.json, "otherData");
	sm_json_string(&trace.json, "counter", trace.counter->name);
	sm_json_string(&trace.json, "unit", trace.counter->unit);
	sm_json_end_object(&trace.json);
	sm_json_begin_array(&trace.json, "traceEvents");
	SM_TRY(report->opts->walk_timeline(report->opts->timeline_source, &visitor));
	sm_json_end_array(&trace.json);
	sm_json_end_document(&trace.json);
	return sm_buf_check(&trace.number);
}

const struct sm_writer sm_writer_chrome = {
	.name = "chrome",
	.extensions = { ".trace.json", ".trace" },
	.write = write_chrome,
};
