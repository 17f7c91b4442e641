#include "export/page/profile.h"

#include <math.h>

#include "export/page/formulas.h"
#include "export/page/samples.h"

static struct sm_error *pack_events(struct sm_json *json, const struct sm_report *report)
{
	static const char *const weights[] = {
		[SM_WEIGHT_PERIOD] = "period",
		[SM_WEIGHT_DELTA] = "delta",
		[SM_WEIGHT_SUMMED] = "summed",
		[SM_WEIGHT_EXACT] = "exact",
	};
	SM_AUTO_FREE double *running_ns = calloc(report->profile->events.count + 1, sizeof(*running_ns));

	SM_TRY_ALLOC(running_ns);
	SM_TRY(sm_running_time_factors(report->profile, running_ns));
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
		sm_json_double(json, "runningNs", running_ns[i]);
		sm_json_string(json, "waiting", (const char *[]){ "", "blocked", "ready" }[event->waiting]);
		sm_json_unsigned(json, "waitGrain", event->waiting == SM_BLOCKED ? event->wait_grain : 0);
		sm_json_bool(json, "hasAccesses", event->has_accesses || event->is_of_accesses);
		sm_json_bool(json, "periodMissing", event->period_missing);
		sm_json_unsigned(json, "samples", event->samples);
		sm_json_unsigned(json, "total", event->total);
		sm_json_bool(json, "shown", i == report->main_event || sm_report_shows(report, i));
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
	return NULL;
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
	sm_json_string(json, "sortMetric",
		       metric != SM_NONE && metric == report->sort_metric ? report->metrics->list.items[metric].name
									  : "");
	sm_json_bool(json, "sortByTotal", report->opts->sort_by_total);
	sm_json_bool(json, "ascending", report->ascending);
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

static void pack_time(struct sm_json *json, const struct sm_profile *profile)
{
	uint64_t lead = profile->first_time - SM_MIN(profile->first_time, profile->start_time);

	sm_json_unsigned(json, "slices", profile->slices);
	sm_json_unsigned(json, "slicesPerBlock", profile->slices_per_block);
	sm_json_unsigned(json, "sliceNs", profile->slice_ns);
	sm_json_unsigned(json, "firstSlice", profile->slice_ns ? lead / profile->slice_ns : 0);
	/* Apart, as a double does not hold the nanoseconds of a machine that has been up for months. */
	sm_json_unsigned(json, "startSeconds", profile->start_time / 1000000000);
	sm_json_unsigned(json, "startNs", profile->start_time % 1000000000);
}

static void pack_sources(struct sm_packer *packer, const struct sm_report_opts *opts)
{
	sm_json_begin_array(&packer->json, "sources");
	sm_vec_each (source, &opts->sources) {
		sm_json_string(&packer->json, NULL, source->name);
		sm_pack_text(&packer->columns, source->json);
	}
	sm_json_end_array(&packer->json);
}

static struct sm_error *begin(struct sm_packer *packer, const struct sm_report *report, const struct sm_view *view)
{
	SM_SCOPED(sm_buf) origin = { 0 };
	SM_SCOPED(sm_buf) filters = { 0 };
	SM_SCOPED(sm_heading_notes) notes = { 0 };

	sm_heading_origin(report->profile, &origin);
	sm_heading_filters(report->opts->filter, &report->opts->view, &filters);
	SM_TRY(sm_heading_note_filters(report->opts->filter, &report->opts->view, view, report->main_event, &notes));
	SM_TRY(sm_packer_begin(packer,
			       &(struct sm_page_heading){ "profile", sm_heading_title(report), sm_buf_text(&origin),
							  &report->profile->warnings, &notes },
			       view, report->main_event));
	sm_json_string(&packer->json, "filters", sm_buf_text(&filters));
	return NULL;
}

struct sm_error *sm_pack_profile(struct sm_packer *packer, struct sm_report *report)
{
	const struct sm_profile *profile = report->profile;
	struct sm_view_opts opts = report->opts->view;
	SM_AUTO(sm_view) *uninverted = NULL;
	SM_AUTO(sm_view) *with_data = NULL;

	/* The page inverts the tree by itself. */
	opts.bottom_up = false;
	opts.callers = NULL;
	opts.by = report->view->by == SM_BY_BRANCH ? SM_BY_BRANCH : SM_BY_PATH;
	if (report->view->is_inverted || !report->view->is_tree)
		SM_TRY(sm_view_new(profile, &opts, &uninverted));
	if (opts.hides_data && profile->data_rows) {
		opts.hides_data = false;
		opts.rename = sm_mark_data;
		SM_TRY(sm_view_new(profile, &opts, &with_data));
	}

	const struct sm_view *view = uninverted ?: report->view;
	SM_TRY(begin(packer, report, view));
	pack_start(&packer->json, report, view);
	SM_TRY(pack_thread_rows(&packer->json, view, opts.merge_threads));
	SM_TRY(pack_events(&packer->json, report));
	pack_extra(&packer->json, view, &opts);
	pack_time(&packer->json, profile);
	SM_TRY(sm_pack_formulas(&packer->json, profile, report->metrics));
	SM_TRY(sm_pack_samples(packer, view, with_data));
	pack_sources(packer, report->opts);
	return NULL;
}

static struct sm_error *write_html(struct sm_report *report, struct sm_output *output)
{
	SM_SCOPED(sm_packer) packer = { 0 };

	return sm_pack_profile(&packer, report) ?: sm_packer_write(&packer, output);
}

const struct sm_writer sm_writer_html = {
	.name = "html",
	.extensions = { ".html", ".htm" },
	.is_page = true,
	.write = write_html,
};
