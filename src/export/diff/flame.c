/* A comparison as a flame graph, static or interactive. A frame is as wide as both sides, so none is lost. */
#include <math.h>

#include "base/text.h"
#include "export/diff/cells.h"
#include "export/diff/compared.h"
#include "export/flame/drawing.h"
#include "export/flame/figures.h"
#include "export/page/packer.h"

/* The faintest tone of a clear change, which must not pass for neutral. */
#define LEAST_TONE 0.25

struct picture {
	struct sm_comparison *comparison;
	uint32_t color_column, width_column;
	struct sm_buf title, runs;
};

static void picture_clear(struct picture *picture)
{
	sm_buf_clear(&picture->title);
	sm_buf_clear(&picture->runs);
}

static struct picture picture_of(const struct sm_compared *diff)
{
	const unsigned *runs = diff->runs->count;
	struct picture picture = {
		.comparison = diff->comparison,
		.color_column = diff->main_column,
		.width_column = diff->main_column < diff->comparison->event_columns ? diff->main_column : 0,
	};

	sm_buf_printf(&picture.title, "%s → %s", diff->titles[SM_BASE], diff->titles[SM_NEW]);
	sm_buf_printf(&picture.runs, "%u base run%s against %u new; values are means per run", runs[SM_BASE],
		      runs[SM_BASE] == 1 ? "" : "s", runs[SM_NEW]);
	if (diff->comparison->has_elapsed) {
		struct sm_change elapsed = sm_comparison_elapsed(diff->comparison);

		for (enum sm_side side = SM_BASE; side <= SM_NEW; side++) {
			sm_buf_puts(&picture.runs, side == SM_BASE ? " · elapsed " : " → ");
			sm_text_quantity(&picture.runs, elapsed.mean[side], "ns");
		}
	}
	sm_vec_each (gate, &diff->gates)
		sm_buf_printf(&picture.runs, " · %s: %s", gate->text, sm_gate_outcome_name(gate->outcome));
	return picture;
}

static const struct sm_change *changes_of(const struct picture *picture, sm_row_id row)
{
	return sm_comparison_row(picture->comparison, row, sm_drawing_scope(picture->comparison->view, row));
}

static double weigh(void *context, sm_row_id row)
{
	struct picture *picture = context;
	const struct sm_change *change = changes_of(picture, row) + picture->width_column;

	return change->mean[SM_BASE] + change->mean[SM_NEW];
}

static void add_value(struct sm_buf *out, const struct sm_column *column, double value)
{
	if (column->metric)
		sm_figure(out, value * column->metric->scale, column->metric->unit);
	else
		sm_text_quantity(out, value, column->unit);
}

static void describe_change(const struct sm_column *column, const struct sm_change *change, struct sm_buf *out)
{
	sm_buf_printf(out, "\n%s: ", column->name);
	add_value(out, column, change->mean[SM_BASE]);
	sm_buf_puts(out, " → ");
	add_value(out, column, change->mean[SM_NEW]);
	if (isfinite(sm_change_relative(change, change->change)))
		sm_buf_printf(out, ", %+.1f%%", 100 * sm_change_relative(change, change->change));
	if (!change->is_exact && isfinite(sm_change_relative(change, change->low))) {
		sm_buf_puts(out, " (");
		sm_cells_interval(out, column, change);
		sm_buf_putc(out, ')');
	}
	sm_buf_printf(out, ", %s", sm_verdict_name(change->verdict));
}

/* A doubling or a halving gets the strongest colour. web/data/comparison.js does the same. */
static uint32_t color_of(const struct sm_column *column, const struct sm_change *change)
{
	double ratio = change->mean[SM_NEW] / change->mean[SM_BASE];
	double size = ratio > 0 ? fmax(LEAST_TONE, sqrt(fmin(1, fabs(log2(ratio))))) : 1;

	if (isnan(change->mean[SM_NEW] - change->mean[SM_BASE]))
		return SM_COLOR_BLANK;
	if (change->verdict == SM_UNCLEAR)
		return sm_tone_color(0);
	return sm_tone_color((change->verdict == SM_HIGHER) == (column->better == SM_BETTER_HIGHER) ? -size : size);
}

static struct sm_look describe(void *context, sm_row_id row, struct sm_buf *out)
{
	static const enum sm_mark marks[] = { [SM_ONLY_NEW] = SM_MARK_NEW, [SM_ONLY_BASE] = SM_MARK_VANISHED };
	struct picture *picture = context;
	const struct sm_column *columns = picture->comparison->columns.items;
	const struct sm_change *changes = changes_of(picture, row);
	enum sm_mark mark = marks[sm_comparison_presence(picture->comparison)];

	if (mark)
		sm_buf_puts(out, mark == SM_MARK_NEW ? "\nnew" : "\nvanished");
	for (size_t i = 0; i < picture->comparison->columns.count; i++)
		describe_change(&columns[i], &changes[i], out);

	/* Noise in its callees must not hide a clear change in a frame's own code. */
	const struct sm_column *colored = &columns[picture->color_column];
	struct sm_change change = changes[picture->color_column];
	if (change.verdict == SM_UNCLEAR && row != SM_ALL) {
		struct sm_change own = sm_comparison_row(picture->comparison, row, SM_SELF)[picture->color_column];

		if (own.verdict != SM_UNCLEAR) {
			change = own;
			describe_change(colored, &own, out);
			sm_buf_puts(out, " (self)");
		}
	}
	return (struct sm_look){ color_of(colored, &change), mark };
}

static struct sm_error *write_svg(struct sm_compared *diff, struct sm_output *output)
{
	static const char *const ticks[SM_RAMP_STOPS] = { "−50%", "−16%", "unclear", "+19%", "+100%" };
	SM_SCOPED(picture) picture = picture_of(diff);
	const struct sm_column *columns = diff->comparison->columns.items, *colored = &columns[picture.color_column];

	sm_buf_printf(&picture.runs, " · Width: %s, base + new", columns[picture.width_column].name);

	struct sm_drawing drawing = {
		.view = diff->comparison->view,
		.warnings = &diff->runs->profile->warnings,
		.title = sm_buf_text(&picture.title),
		.subtitle = sm_buf_text(&picture.runs),
		.ramp_title = colored->name,
		.ramp_ends = { colored->better ? "better" : "lower", colored->better ? "worse" : "higher" },
		.keys = { { "new", { sm_tone_color(0), SM_MARK_NEW } },
			  { "vanished", { sm_tone_color(0), SM_MARK_VANISHED } } },
		.key_count = 2,
		.weigh = weigh,
		.describe = describe,
		.context = &picture,
	};
	for (size_t i = 0; i < SM_RAMP_STOPS; i++)
		drawing.ramp_ticks[i] = ticks[colored->better == SM_BETTER_HIGHER ? SM_RAMP_STOPS - 1 - i : i];
	return sm_drawing_write(&drawing, output);
}

static void pack_columns(struct sm_json *json, const struct sm_comparison *comparison)
{
	sm_json_begin_array(json, "columns");
	sm_vec_each (column, &comparison->columns) {
		struct sm_metric event = { .name = column->name,
					   .expr = "",
					   .description = "",
					   .scale = 1,
					   .unit = column->unit,
					   .better = column->better };

		sm_json_begin_object(json, NULL);
		sm_pack_metric_info(json, column->metric ?: &event);
		sm_json_bool(json, "isEvent", !column->metric);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
}

/* Six doubles for each row, scope and column; then as many verdicts; then each row's presence. */
static struct sm_error *pack_changes(struct sm_buf *out, struct sm_comparison *comparison)
{
	SM_SCOPED(sm_buf) verdicts = { 0 };
	SM_SCOPED(sm_buf) presence = { 0 };

	for (sm_row_id row = 0; row < comparison->view->rows.count; row++) {
		for (enum sm_scope scope = SM_SELF; scope <= SM_TOTAL; scope++) {
			const struct sm_change *change = sm_comparison_row(comparison, row, scope);

			for (size_t i = 0; i < comparison->columns.count; i++, change++) {
				struct sm_relative_interval shares = sm_change_relative_interval(
					change, sm_column_is_signed(&comparison->columns.items[i]));
				/* An interval's last digits say nothing, and zeros compress. */
				double numbers[] = { change->mean[SM_BASE], change->mean[SM_NEW], (float)change->low,
						     (float)change->high,   (float)shares.low,	  (float)shares.high };

				sm_buf_add(out, numbers, sizeof(numbers));
				sm_pack_number(&verdicts, change->verdict);
			}
		}
		sm_pack_number(&presence, sm_comparison_presence(comparison));
	}
	sm_buf_add(out, sm_buf_text(&verdicts), verdicts.size);
	sm_buf_add(out, sm_buf_text(&presence), presence.size);
	SM_TRY(sm_buf_check(&verdicts));
	return sm_buf_check(&presence);
}

static struct sm_error *write_html(struct sm_compared *diff, struct sm_output *output)
{
	SM_SCOPED(picture) picture = picture_of(diff);
	SM_SCOPED(sm_packer) packer = { 0 };
	SM_SCOPED(sm_buf) width = { 0 };
	const struct sm_column *columns = diff->comparison->columns.items;
	struct sm_page_heading heading = { "comparison", sm_buf_text(&picture.title), sm_buf_text(&picture.runs),
					   &diff->runs->profile->warnings };

	SM_TRY(sm_packer_begin(&packer, &heading, diff->comparison->view, columns[picture.width_column].event));
	sm_buf_printf(&width, "%s, base + new", columns[picture.width_column].name);
	sm_json_begin_object(&packer.json, "start");
	sm_json_string(&packer.json, "width", sm_buf_text(&width));
	sm_json_string(&packer.json, "color", columns[picture.color_column].name);
	sm_json_end_object(&packer.json);
	sm_json_bool(&packer.json, "isTree", diff->comparison->view->is_tree);
	pack_columns(&packer.json, diff->comparison);
	SM_TRY(pack_changes(&packer.columns, diff->comparison));
	return sm_packer_write(&packer, output);
}

const struct sm_diff_writer sm_diff_writer_svg = { .name = "svg", .extensions = { ".svg" }, .write = write_svg };

const struct sm_diff_writer sm_diff_writer_html = {
	.name = "html",
	.extensions = { ".html", ".htm" },
	.write = write_html,
};
