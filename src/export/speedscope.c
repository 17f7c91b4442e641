/* speedscope's file format: a "sampled" profile for each event, with one weighted sample for each distinct stack. */
#include "base/json.h"
#include "base/number.h"
#include "export/flame/heading.h"

static const char *speedscope_unit(const struct sm_event *event)
{
	if (!strcmp(event->unit, "ns"))
		return "nanoseconds";
	return strcmp(event->unit, "bytes") ? "none" : "bytes";
}

static struct sm_error *write_frames(const struct sm_view *view, struct sm_json *json, struct sm_output *output)
{
	sm_json_begin_object(json, "shared");
	sm_json_begin_array(json, "frames");
	sm_vec_each (label, &view->labels) {
		sm_json_begin_line(json);
		sm_json_string(json, "name", label->name);
		if (*label->module)
			sm_json_string(json, "file", label->module);
		sm_json_end_object(json);
		SM_TRY(sm_output_drain(output));
	}
	sm_json_end_array(json);
	sm_json_end_object(json);
	return NULL;
}

static struct sm_error *write_stacks(const struct sm_view *view, uint32_t event, struct sm_json *json,
				     struct sm_output *output)
{
	SM_AUTO_FREE sm_row_list path = { 0 };

	sm_json_begin_array(json, "samples");
	for (sm_row_id row = 1; row < view->rows.count; row++) {
		if (!sm_view_amount(view, row, SM_SELF, event).value)
			continue;
		SM_TRY(sm_view_path(view, row, &path));
		json->break_line = true;
		sm_json_begin_array(json, NULL);
		sm_vec_each (step, &path)
			sm_json_unsigned(json, NULL, view->rows.items[*step].label);
		sm_json_end_array(json);
		SM_TRY(sm_output_drain(output));
	}
	sm_json_end_array(json);
	return NULL;
}

static struct sm_error *write_event(const struct sm_view *view, uint32_t index, struct sm_json *json,
				    struct sm_output *output)
{
	const struct sm_event *event = &view->profile->events.items[index];
	uint64_t sum = 0;

	sm_json_begin_line(json);
	sm_json_string(json, "type", "sampled");
	sm_json_string(json, "name", event->name);
	sm_json_string(json, "unit", speedscope_unit(event));
	SM_TRY(write_stacks(view, index, json, output));
	sm_json_begin_array(json, "weights");
	for (sm_row_id row = 1; row < view->rows.count; row++) {
		uint64_t value = sm_view_amount(view, row, SM_SELF, index).value;

		if (value)
			sm_json_fixed(json, NULL, value, event->decimals);
		sum += value;
	}
	sm_json_end_array(json);
	sm_json_fixed(json, "startValue", 0, event->decimals);
	sm_json_fixed(json, "endValue", sum, event->decimals);
	sm_json_end_object(json);
	return NULL;
}

static struct sm_error *write_speedscope(struct sm_report *report, struct sm_output *output)
{
	struct sm_json json = { .out = &output->buf };
	size_t active = 0;

	sm_json_begin_object(&json, NULL);
	sm_json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	sm_json_string(&json, "exporter", "stackmeter@" SM_VERSION);
	sm_json_string(&json, "name", sm_heading_title(report));
	SM_TRY(write_frames(report->view, &json, output));
	sm_json_begin_array(&json, "profiles");
	for (size_t i = 0; i < report->events.count; i++) {
		SM_TRY(write_event(report->view, report->events.items[i], &json, output));
		if (report->events.items[i] == report->main_event)
			active = i;
	}
	sm_json_end_array(&json);
	sm_json_unsigned(&json, "activeProfileIndex", active);
	sm_json_end_document(&json);
	return NULL;
}

const struct sm_writer sm_writer_speedscope = {
	.name = "speedscope",
	.extensions = { ".speedscope", ".speedscope.json" },
	.draws_stacks = true,
	.write = write_speedscope,
};
