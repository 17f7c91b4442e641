/* Chrome's trace events, for Perfetto and chrome://tracing. */
#include "analysis/pattern.h"
#include "base/hash.h"
#include "base/json.h"
#include "export/flame/heading.h"
#include "export/timed/spans.h"

struct trace {
	const struct sm_report *report;
	struct sm_output *output;
	struct sm_json json;
	const struct sm_event *counter; /* the axis */
	struct sm_hiding hiding;
	/* Of the current process: */
	struct sm_map kept_threads;
	int32_t pid;
	uint64_t shift; /* along the axis */
};

static void trace_clear(struct trace *trace)
{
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
	sm_json_fixed(&trace->json, key, value, 3);
}

static void begin_event(struct trace *trace, const char *phase, const char *name, uint64_t thread)
{
	sm_json_begin_line(&trace->json);
	sm_json_string(&trace->json, "ph", phase);
	sm_json_string(&trace->json, "name", name);
	sm_json_signed(&trace->json, "pid", SM_MAX(trace->pid, 0));
	sm_json_unsigned(&trace->json, "tid", thread);
}

static void put_name(struct trace *trace, const char *what, uint64_t thread, const char *name)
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

static struct sm_error *put_intervals(struct trace *trace)
{
	const struct sm_report_opts *opts = trace->report->opts;

	if (opts->view.focus.count || opts->view.ignore.count)
		return sm_error_new(SM_ERROR_USAGE,
				    "a Chrome trace holds whole threads; leave out --focus and --ignore");
	SM_TRY(sm_hiding_make(trace->report->profile, &opts->view, &trace->hiding));
	return opts->walk_timeline(
		opts->timeline_source,
		&(struct sm_timeline_visitor){ trace->counter->name, put_process, put_interval, trace });
}

static void put_span(struct trace *trace, const struct sm_tracks *tracks, const struct sm_call_span *span)
{
	const struct sm_track *track = &tracks->list.items[span->track];
	const struct sm_track_stack *stack = sm_intern_get(&track->stacks, span->stack);
	const struct sm_track_frame *frame = sm_intern_get(&tracks->frames, stack->frame);

	trace->pid = track->pid;
	begin_event(trace, "X", sm_tracks_string(tracks, frame->name), sm_track_id(trace->report, track));
	sm_json_string(&trace->json, "cat",
		       frame->flags & SM_FRAME_WAIT	? "waiting"
		       : frame->flags & SM_FRAME_KERNEL ? "kernel"
							: "user");
	put_position(trace, "ts", span->start);
	put_position(trace, "dur", span->end - span->start);
	sm_json_begin_object(&trace->json, "args");
	sm_json_unsigned(&trace->json, "samples", span->samples);
	sm_json_unsigned(&trace->json, trace->report->profile->events.items[track->event].name, span->weight);
	sm_json_end_object(&trace->json);
	sm_json_end_object(&trace->json);
}

static struct sm_error *put_samples(struct trace *trace)
{
	SM_SCOPED(sm_tracks) tracks = { 0 };
	SM_AUTO_FREE sm_call_spans spans = { 0 };
	SM_SCOPED(sm_buf) name = { 0 };

	SM_TRY(sm_tracks_read(trace->report, "a Chrome trace", &tracks));
	SM_TRY(sm_call_spans_make(&tracks, trace->report->profile, &spans));
	sm_vec_each (track, &tracks.list) {
		trace->pid = track->pid;
		if (track == tracks.list.items || track[-1].pid != track->pid)
			put_name(trace, "process_name", 0, sm_tracks_string(&tracks, track->name));
		sm_buf_truncate(&name, 0);
		sm_track_name(&tracks, trace->report, track, &name);
		put_name(trace, "thread_name", sm_track_id(trace->report, track), sm_buf_text(&name));
	}
	sm_vec_each (span, &spans) {
		put_span(trace, &tracks, span);
		SM_TRY(sm_output_drain(trace->output));
	}
	return sm_buf_check(&name);
}

static struct sm_error *write_chrome(struct sm_report *report, struct sm_output *output)
{
	bool has_intervals = !strcmp(report->profile->format ?: "", "selfprofile");
	SM_SCOPED(trace) trace = { report,
				   output,
				   { .out = &output->buf },
				   has_intervals ? choose_axis(report) : sm_heading_event(report, report->main_event) };

	sm_json_begin_object(&trace.json, NULL);
	sm_json_string(&trace.json, "displayTimeUnit", "ns");
	sm_json_begin_object(&trace.json, "otherData");
	sm_json_string(&trace.json, "counter", trace.counter->name);
	sm_json_string(&trace.json, "unit", trace.counter->unit);
	sm_json_end_object(&trace.json);
	sm_json_begin_array(&trace.json, "traceEvents");
	SM_TRY(has_intervals ? put_intervals(&trace) : put_samples(&trace));
	sm_json_end_array(&trace.json);
	sm_json_end_document(&trace.json);
	return NULL;
}

const struct sm_writer sm_writer_chrome = {
	.name = "chrome",
	.extensions = { ".trace.json", ".trace" },
	.write = write_chrome,
};
