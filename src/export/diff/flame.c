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

enum { MOST_VERDICTS = 6, PACKED_SAME = SM_LOWER + 1 };

struct picture {
	struct sm_comparison *comparison;
	uint32_t color_column, width_column;
	struct sm_buf title, runs;
	struct sm_heading_notes notes;
};

static void picture_clear(struct picture *picture)
{
	sm_buf_clear(&picture->title);
	sm_buf_clear(&picture->runs);
	sm_heading_notes_clear(&picture->notes);
}

/* Time on a CPU, unless waiting changed clearly and by more. Failing those, the event that the table leads with. */
static uint32_t time_column(const struct sm_compared *diff)
{
	struct sm_comparison *comparison = diff->comparison;
	const struct sm_change *changes = sm_comparison_row(comparison, SM_ALL, SM_TOTAL);
	uint32_t running = SM_NONE, blocked = SM_NONE;

	for (uint32_t i = (uint32_t)comparison->event_columns; i--;) {
		const struct sm_event *event = &diff->runs->profile->events.items[comparison->columns.items[i].event];

		if (event->waiting == SM_BLOCKED)
			blocked = i;
		else if (!event->waiting && (!strcmp(event->unit, "ns") ||
					     (strstr(event->name, "cycles") && !strstr(event->name, "stalled"))))
			running = i;
	}
	if (running == SM_NONE || blocked == SM_NONE || changes[blocked].verdict == SM_UNCLEAR)
		return running == SM_NONE ? diff->main_column : running;

	bool are_alike = !strcmp(comparison->columns.items[running].unit, "ns");
	return (are_alike ? fabs(changes[blocked].change) > fabs(changes[running].change)
			  : changes[running].verdict == SM_UNCLEAR)
		       ? blocked
		       : running;
}

static void put_verdict(struct sm_buf *out, const char *name, const struct sm_column *column,
			const struct sm_change *change)
{
	sm_buf_printf(out, "%s%s ", out->size ? " · " : "", name);
	sm_cells_value(out, column, change->mean[SM_BASE], false, change->is_exact);
	sm_buf_puts(out, " → ");
	sm_cells_value(out, column, change->mean[SM_NEW], false, change->is_exact);
	sm_buf_puts(out, " (");
	sm_cells_brief(out, column, change);
	sm_buf_printf(out, ", %s)", sm_cells_verdict(change));
}

/* Elapsed time, the column that colours the graph, and the others that changed clearly. */
static struct sm_error *note_verdicts(const struct sm_compared *diff, struct picture *picture)
{
	struct sm_comparison *comparison = picture->comparison;
	const struct sm_column *columns = comparison->columns.items;
	SM_SCOPED(sm_buf) text = { 0 };

	if (comparison->has_elapsed) {
		struct sm_change elapsed = sm_comparison_elapsed(comparison);

		put_verdict(&text, sm_diff_elapsed_name(diff), sm_comparison_column(comparison, SM_ELAPSED_COLUMN),
			    &elapsed);
	}

	const struct sm_change *changes = sm_comparison_row(comparison, SM_ALL, SM_TOTAL);
	put_verdict(&text, columns[picture->color_column].name, &columns[picture->color_column],
		    &changes[picture->color_column]);
	for (uint32_t i = 0, named = 0; i < comparison->columns.count && named < MOST_VERDICTS; i++) {
		if (i != picture->color_column && changes[i].verdict != SM_UNCLEAR) {
			put_verdict(&text, columns[i].name, &columns[i], &changes[i]);
			named++;
		}
	}
	return sm_buf_check(&text) ?: sm_warn(&picture->notes.plain, "%s: %s", sm_diff_whole_name(diff), text.data);
}

static struct sm_error *note_gate(struct picture *picture, const struct sm_gate *gate)
{
	SM_SCOPED(sm_buf) change = { 0 };

	sm_cells_brief(&change, sm_comparison_column(picture->comparison, gate->column), &gate->change);
	return sm_warn(gate->outcome == SM_GATE_FAILED ? &picture->notes.alarms : &picture->notes.plain,
		       "Gate %s: %s. The change is %s.", gate->text, sm_gate_outcome_name(gate->outcome),
		       sm_buf_text(&change));
}

static struct sm_error *compose(const struct sm_compared *diff, struct picture *picture)
{
	const struct sm_view_opts *view = &diff->opts->comparison.view;
	const unsigned *runs = diff->runs->count;
	uint32_t time = time_column(diff);

	picture->comparison = diff->comparison;
	picture->color_column = diff->opts->sort ? diff->main_column : time;
	picture->width_column = picture->color_column < diff->comparison->event_columns ? picture->color_column
				: time < diff->comparison->event_columns		? time
											: 0;
	sm_buf_printf(&picture->title, "%s → %s", diff->titles[SM_BASE], diff->titles[SM_NEW]);
	sm_buf_printf(&picture->runs, "%u base run%s against %u new; values are means per run", runs[SM_BASE],
		      runs[SM_BASE] == 1 ? "" : "s", runs[SM_NEW]);
	SM_TRY(note_verdicts(diff, picture));
	sm_vec_each (gate, &diff->gates)
		SM_TRY(note_gate(picture, gate));
	if (!sm_runs_show_noise(diff->runs) &&
	    !sm_comparison_row(diff->comparison, SM_ALL, SM_TOTAL)[picture->color_column].is_exact)
		SM_TRY(sm_warn(&picture->notes.plain, SM_NOISE_IS_UNKNOWN " So no frame is coloured by it."));
	SM_TRY(sm_heading_note_filters(diff->filter, view, diff->comparison->view, SM_NONE, &picture->notes));
	return sm_heading_note_inversion(view, &picture->notes);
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
	sm_buf_printf(out, ", %s", sm_cells_verdict(change));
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
	SM_SCOPED(picture) picture = { 0 };

	SM_TRY(compose(diff, &picture));

	const struct sm_column *columns = diff->comparison->columns.items, *colored = &columns[picture.color_column];
	sm_buf_printf(&picture.runs, " · Width: %s, base + new", columns[picture.width_column].name);

	struct sm_drawing drawing = {
		.view = diff->comparison->view,
		.warnings = &diff->runs->profile->warnings,
		.title = sm_buf_text(&picture.title),
		.subtitle = sm_buf_text(&picture.runs),
		.notes = &picture.notes,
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
				sm_buf_varint(&verdicts, sm_change_is_same(change) ? PACKED_SAME : change->verdict);
			}
		}
		sm_buf_varint(&presence, sm_comparison_presence(comparison));
	}
	sm_buf_add(out, sm_buf_text(&verdicts), verdicts.size);
	sm_buf_add(out, sm_buf_text(&presence), presence.size);
	SM_TRY(sm_buf_check(&verdicts));
	return sm_buf_check(&presence);
}

static struct sm_error *write_html(struct sm_compared *diff, struct sm_output *output)
{
	SM_SCOPED(picture) picture = { 0 };
	SM_SCOPED(sm_packer) packer = { 0 };
	SM_SCOPED(sm_buf) width = { 0 };
	SM_SCOPED(sm_buf) filters = { 0 };
	const struct sm_column *columns = diff->comparison->columns.items;

	SM_TRY(compose(diff, &picture));

	struct sm_page_heading heading = { "comparison", sm_buf_text(&picture.title), sm_buf_text(&picture.runs),
					   &diff->runs->profile->warnings, &picture.notes };
	SM_TRY(sm_packer_begin(&packer, &heading, diff->comparison->view, columns[picture.width_column].event));
	sm_buf_printf(&width, "%s, base + new", columns[picture.width_column].name);
	sm_json_begin_object(&packer.json, "start");
	sm_json_string(&packer.json, "width", sm_buf_text(&width));
	sm_json_string(&packer.json, "color", columns[picture.color_column].name);
	sm_json_end_object(&packer.json);
	sm_json_bool(&packer.json, "isTree", diff->comparison->view->is_tree);
	sm_json_bool(&packer.json, "isInverted", diff->comparison->view->is_inverted);
	sm_json_bool(&packer.json, "showsNoise", sm_runs_show_noise(diff->runs));
	sm_heading_filters(diff->filter, &diff->opts->comparison.view, &filters);
	sm_json_string(&packer.json, "filters", sm_buf_text(&filters));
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
