/* The Firefox Profiler's processed format, in a version that its loader upgrades. A table is an array for each field.
 */
#include "base/json.h"
#include "export/flame/heading.h"
#include "export/timed/tracks.h"

enum { PROCESSED_VERSION = 49, GECKO_VERSION = 27, MILLISECOND_DIGITS = 6 };
enum category { OTHER, USER, KERNEL, JIT, WAITING };

/* Each thread has tables of its own, in which a frame and its function have the same place. */
struct thread {
	struct sm_json *json;
	const struct sm_report *report;
	const struct sm_tracks *tracks;
	const struct sm_track *track;
	struct sm_intern frames, modules; /* of their numbers among all tracks' */
};

static void thread_clear(struct thread *thread)
{
	sm_intern_clear(&thread->frames);
	sm_intern_clear(&thread->modules);
}

static uint32_t place_of(const struct sm_intern *table, uint32_t number)
{
	return sm_intern_find(table, &number, sizeof(number));
}

static const struct sm_track_frame *frame_at(const struct thread *thread, uint32_t place)
{
	return sm_intern_get(&thread->tracks->frames, *(const uint32_t *)sm_intern_get(&thread->frames, place));
}

static const struct sm_track_stack *stack_at(const struct thread *thread, uint32_t place)
{
	return sm_intern_get(&thread->track->stacks, place);
}

#define NONE INT64_MIN

static int64_t frame_category(const struct thread *thread, uint32_t frame)
{
	uint32_t flags = frame_at(thread, frame)->flags;

	return flags & SM_FRAME_WAIT ? WAITING : flags & SM_FRAME_KERNEL ? KERNEL : flags & SM_FRAME_JIT ? JIT : USER;
}

static int64_t frame_resource(const struct thread *thread, uint32_t frame)
{
	uint32_t module = frame_at(thread, frame)->module;

	return *sm_tracks_string(thread->tracks, module) ? (int64_t)place_of(&thread->modules, module) : -1;
}

static int64_t stack_frame(const struct thread *thread, uint32_t stack)
{
	return place_of(&thread->frames, stack_at(thread, stack)->frame);
}

static int64_t stack_category(const struct thread *thread, uint32_t stack)
{
	return frame_category(thread, (uint32_t)stack_frame(thread, stack));
}

static int64_t stack_prefix(const struct thread *thread, uint32_t stack)
{
	return stack_at(thread, stack)->caller == SM_NONE ? NONE : stack_at(thread, stack)->caller;
}

static int64_t sample_stack(const struct thread *thread, uint32_t sample)
{
	return thread->track->samples.items[sample].stack;
}

static int64_t itself(const struct thread *thread, uint32_t place)
{
	(void)thread;
	return place;
}

/* The strings are the frames' names, and then the modules'. */
static int64_t module_name(const struct thread *thread, uint32_t module)
{
	return sm_intern_count(&thread->frames) + module;
}

/* A column of one JSON @constant, or of what @value gives for each row. */
struct column {
	const char *name, *constant;
	int64_t (*value)(const struct thread *thread, uint32_t row);
};

/* Leaves its object open. */
static void begin_table(const struct thread *thread, const char *name, size_t rows, const struct column *columns)
{
	sm_json_begin_object(thread->json, name);
	sm_json_unsigned(thread->json, "length", rows);
	for (const struct column *column = columns; column->name; column++) {
		sm_json_begin_array(thread->json, column->name);
		for (uint32_t row = 0; row < rows; row++) {
			int64_t value = column->value ? column->value(thread, row) : NONE;

			if (value == NONE)
				sm_json_raw(thread->json, NULL, column->constant ?: "null");
			else
				sm_json_signed(thread->json, NULL, value);
		}
		sm_json_end_array(thread->json);
	}
}

#define COLUMNS(...) ((const struct column[]){ __VA_ARGS__, { 0 } })

static void put_table(const struct thread *thread, const char *name, size_t rows, const struct column *columns)
{
	begin_table(thread, name, rows, columns);
	sm_json_end_object(thread->json);
}

/* The viewer takes a sample to last until the next, so a wait is placed at its start. */
static void put_samples(const struct thread *thread)
{
	const struct sm_event *events = thread->report->profile->events.items, *event = &events[thread->track->event];
	bool is_time = sm_weights_are_times(event);
	struct sm_json *json = thread->json;
	uint64_t time = thread->tracks->start;

	begin_table(thread, "samples", thread->track->samples.count, COLUMNS({ "stack", .value = sample_stack }));
	sm_json_begin_array(json, "time");
	sm_vec_each (sample, &thread->track->samples) {
		time = SM_MAX(time, sample->time -
					    (events[sample->event].waiting ? SM_MIN(sample->weight, sample->time) : 0));
		sm_json_fixed(json, NULL, time - thread->tracks->start, MILLISECOND_DIGITS);
	}
	sm_json_end_array(json);
	sm_json_string(json, "weightType", is_time ? "tracing-ms" : "samples");
	sm_json_begin_array(json, "weight");
	sm_vec_each (sample, &thread->track->samples)
		sm_json_fixed(json, NULL, sample->weight, is_time ? MILLISECOND_DIGITS : 0);
	sm_json_end_array(json);
	if (is_time) {
		sm_json_begin_array(json, "threadCPUDelta");
		sm_vec_each (sample, &thread->track->samples)
			sm_json_unsigned(json, NULL, events[sample->event].waiting ? 0 : sample->weight);
		sm_json_end_array(json);
	}
	sm_json_end_object(json);
}

static void put_tables(const struct thread *thread)
{
	uint32_t frames = sm_intern_count(&thread->frames), modules = sm_intern_count(&thread->modules);

	put_samples(thread);
	put_table(thread, "stackTable", sm_intern_count(&thread->track->stacks),
		  COLUMNS({ "frame", .value = stack_frame }, { "prefix", .value = stack_prefix },
			  { "category", .value = stack_category }, { "subcategory", "0" }));
	put_table(thread, "frameTable", frames,
		  COLUMNS({ "func", .value = itself }, { "category", .value = frame_category }, { "subcategory", "0" },
			  { "address", "-1" }, { "inlineDepth", "0" }, { "nativeSymbol" }, { "innerWindowID", "0" },
			  { "implementation" }, { "line" }, { "column" }));
	put_table(thread, "funcTable", frames,
		  COLUMNS({ "name", .value = itself }, { "resource", .value = frame_resource }, { "isJS", "false" },
			  { "relevantForJS", "false" }, { "fileName" }, { "lineNumber" }, { "columnNumber" }));
	put_table(thread, "resourceTable", modules,
		  COLUMNS({ "name", .value = module_name }, { "type", "0" }, { "lib" }, { "host" }));
	put_table(thread, "nativeSymbols", 0, COLUMNS({ "libIndex" }, { "address" }, { "name" }, { "functionSize" }));
	put_table(thread, "markers", 0,
		  COLUMNS({ "data" }, { "name" }, { "startTime" }, { "endTime" }, { "phase" }, { "category" }));
	sm_json_begin_array(thread->json, "stringArray");
	for (uint32_t frame = 0; frame < frames; frame++)
		sm_json_string(thread->json, NULL, sm_tracks_string(thread->tracks, frame_at(thread, frame)->name));
	sm_vec_each (module, &thread->modules.entries)
		sm_json_string(thread->json, NULL,
			       basename(sm_tracks_string(thread->tracks, *(const uint32_t *)module->bytes)));
	sm_json_end_array(thread->json);
}

static struct sm_error *put_thread(struct sm_json *json, const struct sm_report *report, const struct sm_tracks *tracks,
				   const struct sm_track *track)
{
	SM_SCOPED(thread) thread = { json, report, tracks, track };
	SM_SCOPED(sm_buf) text = { 0 };
	uint32_t place;

	for (uint32_t stack = 0; stack < sm_intern_count(&track->stacks); stack++) {
		SM_TRY(sm_intern(&thread.frames, &stack_at(&thread, stack)->frame, sizeof(uint32_t), &place));
		SM_TRY(sm_intern(&thread.modules, &frame_at(&thread, place)->module, sizeof(uint32_t), &place));
	}
	sm_json_begin_line(json);
	sm_track_name(tracks, report, track, &text);
	sm_json_string(json, "name", sm_buf_text(&text));
	sm_buf_truncate(&text, 0);
	sm_buf_printf(&text, "%d", SM_MAX(track->pid, 0));
	sm_json_string(json, "pid", sm_buf_text(&text));
	sm_json_unsigned(json, "tid", sm_track_id(report, track));
	sm_json_bool(json, "isMainThread", track->pid == track->tid && track->event == report->main_event);
	sm_json_string(json, "processName", sm_track_process_name(tracks, track));
	sm_json_string(json, "processType", "default");
	sm_json_unsigned(json, "processStartupTime", 0);
	sm_json_raw(json, "processShutdownTime", "null");
	sm_json_unsigned(json, "registerTime", 0);
	sm_json_raw(json, "unregisterTime", "null");
	sm_json_raw(json, "pausedRanges", "[]");
	put_tables(&thread);
	sm_json_end_object(json);
	return sm_buf_check(&text);
}

static struct sm_error *put_meta(struct sm_json *json, const struct sm_report *report, const struct sm_tracks *tracks)
{
	static const char *const categories[][2] = {
		[OTHER] = { "Other", "grey" },
		[USER] = { "User", "yellow" },
		[KERNEL] = { "Kernel", "orange" },
		[JIT] = { "JIT", "green" },
		[WAITING] = { "Waiting", "transparent" },
	};
	const struct sm_track *busiest = &(struct sm_track){ 0 };
	uint64_t interval;

	sm_vec_each (track, &tracks->list)
		busiest = track->samples.count > busiest->samples.count ? track : busiest;
	SM_TRY(sm_track_interval(busiest, &interval));
	sm_json_begin_object(json, "meta");
	sm_json_unsigned(json, "version", GECKO_VERSION);
	sm_json_unsigned(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	sm_json_string(json, "product", sm_heading_title(report));
	sm_json_string(json, "importedFrom", "stackmeter");
	sm_json_fixed(json, "interval", interval, MILLISECOND_DIGITS);
	sm_json_unsigned(json, "startTime", report->profile->origin.wall_time_ns / 1000000);
	sm_json_unsigned(json, "processType", 0);
	sm_json_unsigned(json, "stackwalk", 1);
	sm_json_bool(json, "symbolicated", true);
	sm_json_bool(json, "usesOnlyOneStackType", true);
	sm_json_raw(json, "markerSchema", "[]");
	sm_json_raw(json, "sampleUnits", "{\"time\": \"ms\", \"eventDelay\": \"ms\", \"threadCPUDelta\": \"ns\"}");
	sm_json_begin_array(json, "categories");
	for (size_t i = 0; i < SM_COUNT(categories); i++) {
		sm_json_begin_object(json, NULL);
		sm_json_string(json, "name", categories[i][0]);
		sm_json_string(json, "color", categories[i][1]);
		sm_json_raw(json, "subcategories", "[\"Other\"]");
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
	sm_json_end_object(json);
	return NULL;
}

static struct sm_error *write_firefox(struct sm_report *report, struct sm_output *output)
{
	SM_SCOPED(sm_tracks) tracks = { 0 };
	struct sm_json json = { .out = &output->buf };

	SM_TRY(sm_tracks_read(report, "a Firefox profile", &tracks));
	sm_json_begin_object(&json, NULL);
	SM_TRY(put_meta(&json, report, &tracks));
	sm_json_raw(&json, "libs", "[]");
	sm_json_begin_array(&json, "threads");
	sm_vec_each (track, &tracks.list)
		SM_TRY(put_thread(&json, report, &tracks, track) ?: sm_output_drain(output));
	sm_json_end_array(&json);
	sm_json_end_document(&json);
	return NULL;
}

const struct sm_writer sm_writer_firefox = {
	.name = "firefox",
	.extensions = { ".firefox.json" },
	.write = write_firefox,
};
