/* A profile as one interactive page that needs no other file. */
#include <math.h>

#include "export/flame/heading.h"
#include "export/page/formulas.h"
#include "export/page/samples.h"

static bool is_shown(const struct sm_report *report, uint32_t event)
{
	sm_vec_each (shown, &report->events)
		if (*shown == event)
			return true;
	return event == report->main_event;
}

static void pack_events(struct sm_json *json, const struct sm_report *report)
{
	static const char *const weights[] = {
		[SM_WEIGHT_PERIOD] = "period",
		[SM_WEIGHT_DELTA] = "delta",
		[SM_WEIGHT_SUMMED] = "summed",
		[SM_WEIGHT_EXACT] = "exact",
	};

	sm_json_begin_array(json, "events");
	for (uint32_t i = 0; i < SM_MAX(report->profile->events.count, 1); i++) {
		const struct sm_event *event = sm_heading_event(report, i);

		sm_json_begin_object(json, NULL);
		sm_json_string(json, "name", event->name);
		sm_json_string(json, "unit", event->unit);
		sm_json_string(json, "weight", weights[event->weight]);
		sm_json_unsigned(json, "group", event->group);
		sm_json_double(json, "divisor", pow(10, event->decimals));
		sm_json_double(json, "scale", event->scale);
		sm_json_bool(json, "periodMissing", event->period_missing);
		sm_json_unsigned(json, "samples", event->samples);
		sm_json_unsigned(json, "total", event->total);
		sm_json_bool(json, "shown", is_shown(report, i));
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
}

/* A self-profile's extra columns count the whole input, so a filtered page leaves them out. */
static void pack_extra(struct sm_json *json, const struct sm_view *view, const struct sm_view_opts *opts)
{
	const struct sm_table *extra = &view->profile->extra;

	sm_json_begin_array(json, "extra");
	for (size_t i = 0; i < extra->columns.count && !opts->focus.count && !opts->ignore.count; i++) {
		sm_json_begin_object(json, NULL);
		sm_json_string(json, "name", extra->columns.items[i].name);
		sm_json_bool(json, "isCounter", extra->columns.items[i].is_counter);
		sm_json_begin_array(json, "values");
		sm_vec_each (label, &view->labels) {
			const int64_t *values = sm_table_find(extra, label->name);

			sm_json_double(json, NULL, values ? (double)values[i] : NAN);
		}
		sm_json_end_array(json);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
}

/* A label does not say which of its rows are threads, as a program's thread may be named like one of its functions. */
static struct sm_error *pack_thread_rows(struct sm_json *json, const struct sm_view *view, bool merges_threads)
{
	SM_SCOPED(sm_intern) names = { 0 };
	uint32_t id;

	for (sm_frame_id frame = 0; !merges_threads && frame < sm_intern_count(&view->profile->frames); frame++) {
		const char *name = sm_profile_string(view->profile, sm_profile_frame(view->profile, frame)->name);

		if (sm_profile_frame(view->profile, frame)->flags & SM_FRAME_THREAD)
			SM_TRY(sm_intern(&names, name, strlen(name), &id));
	}
	sm_json_begin_array(json, "threadNodes");
	for (sm_row_id row = 1; row < view->rows.count; row = view->rows.items[row].end) {
		const char *name = sm_view_label(view, row)->name;

		if (sm_intern_find(&names, name, strlen(name)) != SM_NONE)
			sm_json_unsigned(json, NULL, row);
	}
	sm_json_end_array(json);
	return NULL;
}

static int compare_name_to_label(const void *name, const void *label)
{
	return strcmp(name, ((const struct sm_label *)label)->name);
}

/* The page opens on the view that the options ask for. */
static void pack_start(struct sm_json *json, const struct sm_report *report, const struct sm_view *calls)
{
	const struct sm_view *asked = report->view;
	uint32_t metric = sm_heading_metric(report);

	sm_json_begin_object(json, "start");
	sm_json_string(json, "width", sm_heading_event(report, report->main_event)->name);
	sm_json_string(json, "color", metric == SM_NONE ? "" : report->metrics->list.items[metric].name);
	sm_json_bool(json, "bottomUp", asked->is_inverted);
	sm_json_begin_array(json, "pivots");
	for (sm_row_id row = 1; report->opts->view.callers && row < asked->rows.count;
	     row = asked->rows.items[row].end) {
		const struct sm_label *label = bsearch(sm_view_label(asked, row)->name, calls->labels.items,
						       calls->labels.count, sizeof(*label), compare_name_to_label);

		if (label)
			sm_json_unsigned(json, NULL, (uint64_t)(label - calls->labels.items));
	}
	sm_json_end_array(json);
	sm_json_end_object(json);
}

static struct sm_error *write_html(struct sm_report *report, struct sm_output *output)
{
	const struct sm_profile *profile = report->profile;
	struct sm_view_opts opts = report->opts->view;
	SM_AUTO(sm_view) *uninverted = NULL;
	SM_SCOPED(sm_packer) packer = { 0 };
	SM_SCOPED(sm_buf) origin = { 0 };

	/* The page inverts the tree by itself. */
	opts.bottom_up = false;
	opts.callers = NULL;
	opts.by = report->view->by == SM_BY_BRANCH ? SM_BY_BRANCH : SM_BY_PATH;
	if (report->view->is_inverted || !report->view->is_tree)
		SM_TRY(sm_view_new(profile, &opts, &uninverted));

	const struct sm_view *view = uninverted ?: report->view;
	sm_heading_origin(profile, &origin);

	struct sm_page_heading heading = { "profile", sm_heading_title(report), sm_buf_text(&origin),
					   &profile->warnings };
	SM_TRY(sm_packer_begin(&packer, &heading, view, report->main_event));
	pack_start(&packer.json, report, view);
	SM_TRY(pack_thread_rows(&packer.json, view, opts.merge_threads));
	pack_events(&packer.json, report);
	pack_extra(&packer.json, view, &opts);
	sm_json_unsigned(&packer.json, "slices", profile->slices);
	sm_json_unsigned(&packer.json, "slicesPerBlock", profile->slices_per_block);
	sm_json_unsigned(&packer.json, "sliceNs", profile->slice_ns);
	SM_TRY(sm_pack_formulas(&packer.json, profile, report->metrics));
	SM_TRY(sm_pack_samples(&packer, view));
	return sm_packer_write(&packer, output);
}

const struct sm_writer sm_writer_html = {
	.name = "html",
	.extensions = { ".html", ".htm" },
	.wants_timeline = true,
	.write = write_html,
};
