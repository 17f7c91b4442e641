/* A profile as a static flame graph: the page's first picture. */
#include <math.h>

#include "base/text.h"
#include "export/flame/drawing.h"
#include "export/flame/families.h"
#include "export/flame/figures.h"
#include "export/flame/heading.h"

struct picture {
	struct sm_report *report;
	uint32_t metric; /* SM_NONE: coloured by family */
	struct sm_color_scale scale;
	struct sm_families families;
	struct sm_heading_notes notes;
	struct sm_buf subtitle, ticks[SM_RAMP_STOPS];
};

static void picture_clear(struct picture *picture)
{
	sm_families_clear(&picture->families);
	sm_heading_notes_clear(&picture->notes);
	sm_buf_clear(&picture->subtitle);
	for (size_t i = 0; i < SM_RAMP_STOPS; i++)
		sm_buf_clear(&picture->ticks[i]);
}

static double weigh(void *context, sm_row_id row)
{
	const struct sm_report *report = ((struct picture *)context)->report;

	return (double)sm_view_amount(report->view, row, sm_drawing_scope(report->view, row), report->main_event).value;
}

static struct sm_estimate estimate_of(const struct picture *picture, sm_row_id row)
{
	const struct sm_report *report = picture->report;

	return sm_estimate(report->estimator, row, sm_drawing_scope(report->view, row), picture->metric);
}

static bool is_sampled(const struct sm_event *event)
{
	return event->weight == SM_WEIGHT_PERIOD || event->weight == SM_WEIGHT_DELTA;
}

static void describe_event(const struct sm_report *report, sm_row_id row, uint32_t index, struct sm_buf *out)
{
	const struct sm_event *event = &report->profile->events.items[index];
	struct sm_amount total = sm_view_amount(report->view, row, SM_TOTAL, index);
	uint64_t whole = sm_view_amount(report->view, SM_ALL, SM_TOTAL, index).value;

	sm_buf_printf(out, "\n%s: ", event->name);
	sm_text_quantity(out, sm_event_real(event, total.value), event->unit);
	if (whole)
		sm_buf_printf(out, " (%.1f%%)", 100.0 * (double)total.value / (double)whole);
	sm_buf_puts(out, ", self ");
	sm_text_quantity(out, sm_event_real(event, sm_view_amount(report->view, row, SM_SELF, index).value),
			 event->unit);
	if (is_sampled(event))
		sm_buf_printf(out, ", %llu sample%s", (unsigned long long)total.samples, total.samples == 1 ? "" : "s");
}

static enum sm_mark mark_of(struct sm_estimate estimate)
{
	if (estimate.trust == SM_TRUST_FEW)
		return SM_MARK_FEW;
	return estimate.trust == SM_TRUST_SMEARED ? SM_MARK_SMEARED : SM_MARK_NONE;
}

/* A rare event's rate is in doubt, but its upper limit may be below the usual. That earns a pale tint. */
static bool is_surely_low(const struct picture *picture, sm_row_id row, struct sm_estimate estimate)
{
	const struct sm_metric *metric = &picture->report->metrics->list.items[picture->metric];
	const struct sm_view *view = picture->report->view;
	uint64_t samples = 0;

	if (estimate.trust != SM_TRUST_FEW || metric->denominator == SM_NONE)
		return false;

	const struct sm_metric_input *divisor = &metric->inputs[metric->denominator];
	for (size_t i = 0; i < divisor->event_count; i++)
		samples += sm_view_amount(view, row, sm_drawing_scope(view, row), divisor->events[i]).samples;
	return samples >= SM_FEW_SAMPLES && estimate.high < picture->scale.middle;
}

static struct sm_look describe(void *context, sm_row_id row, struct sm_buf *out)
{
	struct picture *picture = context;
	struct sm_report *report = picture->report;

	sm_vec_each (event, &report->events)
		describe_event(report, row, *event, out);
	if (picture->metric == SM_NONE) {
		uint32_t label = report->view->rows.items[row].label;

		return (struct sm_look){ sm_family_color(row ? picture->families.of_label[label] : SM_FAMILY_NONE) };
	}

	struct sm_estimate estimate = estimate_of(picture, row);
	const struct sm_metric *metric = &report->metrics->list.items[picture->metric];
	sm_buf_printf(out, "\n%s: ", metric->name);
	sm_figure_estimate(out, metric, estimate);
	if (is_surely_low(picture, row, estimate))
		return (struct sm_look){ sm_tone_color(sm_scale_tone(&picture->scale, estimate.high) / 2),
					 SM_MARK_FEW };
	if (mark_of(estimate) || !isfinite(estimate.value))
		return (struct sm_look){ SM_COLOR_BLANK, mark_of(estimate) };
	return (struct sm_look){ sm_tone_color(sm_scale_tone(&picture->scale, estimate.value)) };
}

static void fit_scale(struct picture *picture, const struct sm_metric *metric)
{
	const struct sm_report *report = picture->report;
	double least = fmax(1, weigh(picture, SM_ALL) * SM_SCALE_MIN_SHARE);

	picture->scale = sm_scale_around(sm_estimate_value(report->estimator, SM_ALL, SM_TOTAL, picture->metric),
					 metric->better);
	for (sm_row_id row = 1; row < report->view->rows.count;) {
		if (weigh(picture, row) < least) {
			row = report->view->rows.items[row].end;
			continue;
		}

		struct sm_estimate estimate = estimate_of(picture, row++);
		if (isfinite(estimate.value) && !mark_of(estimate))
			sm_scale_reach(&picture->scale, estimate.value);
	}
}

static void add_key(struct sm_drawing *drawing, const char *text, uint32_t color, enum sm_mark mark)
{
	drawing->keys[drawing->key_count++] = (struct sm_legend_key){ text, { color, mark } };
}

static void color_by_metric(struct picture *picture, struct sm_drawing *drawing)
{
	const struct sm_metric *metric = &picture->report->metrics->list.items[picture->metric];
	bool sampled = false, by_leader = false;

	fit_scale(picture, metric);
	drawing->ramp_title = metric->name;
	drawing->ramp_ends[0] = metric->better ? "better" : "lower";
	drawing->ramp_ends[1] = metric->better ? "worse" : "higher";
	for (unsigned i = 0; i < SM_RAMP_STOPS; i++) {
		sm_buf_puts(&picture->ticks[i], i == SM_RAMP_STOPS / 2 ? "all: " : "");
		sm_figure(&picture->ticks[i], sm_scale_tick(&picture->scale, i) * metric->scale, metric->unit);
		drawing->ramp_ticks[i] = sm_buf_text(&picture->ticks[i]);
	}
	for (size_t i = 0; i < metric->input_count; i++) {
		const struct sm_event *event = &picture->report->profile->events.items[metric->inputs[i].events[0]];

		sampled |= is_sampled(event);
		by_leader |= event->weight == SM_WEIGHT_DELTA;
	}
	if (sampled)
		add_key(drawing, "too few samples", SM_COLOR_BLANK, SM_MARK_FEW);
	if (by_leader)
		add_key(drawing, "smeared", SM_COLOR_BLANK, SM_MARK_SMEARED);
	add_key(drawing, "no value", SM_COLOR_BLANK, SM_MARK_NONE);
}

static struct sm_error *color_by_family(struct picture *picture, struct sm_drawing *drawing)
{
	SM_TRY(sm_families_find(picture->report->view, picture->report->main_event, &picture->families));
	for (unsigned i = 0; i < SM_FAMILY_NONE; i++)
		if (*picture->families.names[i])
			add_key(drawing, picture->families.names[i], sm_family_color(i), SM_MARK_NONE);
	return NULL;
}

static struct sm_error *write_svg(struct sm_report *report, struct sm_output *output)
{
	SM_SCOPED(picture) picture = { .report = report, .metric = sm_heading_metric(report) };
	struct sm_drawing drawing = {
		.view = report->view,
		.warnings = &report->profile->warnings,
		.title = sm_heading_title(report),
		.notes = &picture.notes,
		.weigh = weigh,
		.describe = describe,
		.context = &picture,
	};
	const struct sm_event *event = sm_heading_event(report, report->main_event);
	uint64_t whole = sm_view_amount(report->view, SM_ALL, SM_TOTAL, report->main_event).value;

	sm_buf_printf(&picture.subtitle, "Width: %s, ", event->name);
	sm_text_quantity(&picture.subtitle, sm_event_real(event, whole), event->unit);
	sm_buf_puts(&picture.subtitle, " · ");
	SM_TRY(sm_heading_note_filters(report->opts->filter, &report->opts->view, report->view, report->main_event,
				       &picture.notes));
	SM_TRY(sm_heading_note_inversion(&report->opts->view, &picture.notes));
	sm_heading_origin(report->profile, &picture.subtitle);
	drawing.subtitle = sm_buf_text(&picture.subtitle);
	if (picture.metric == SM_NONE)
		SM_TRY(color_by_family(&picture, &drawing));
	else
		color_by_metric(&picture, &drawing);
	return sm_drawing_write(&drawing, output);
}

const struct sm_writer sm_writer_svg = {
	.name = "svg", .extensions = { ".svg" }, .draws_stacks = true, .write = write_svg
};
