#include "export/table/sheet.h"

#include <math.h>

#include "base/text.h"
#include "export/table/names.h"

enum { NAME_WIDTH = 36, NARROWEST_NAME = 24, HANGING_INDENT = 4 };

void sm_format_metric(struct sm_buf *out, const struct sm_metric *metric, double value)
{
	double shown = value * metric->scale, size = fabs(shown);

	if (isnan(shown) || size >= 999.5)
		sm_text_quantity(out, round(shown), "");
	else if (*metric->unit == '%')
		sm_buf_printf(out, "%.*f%%", size < 0.995 && size > 0 ? 2 : 1, shown);
	else if (size > 0 && size < 0.0995)
		sm_buf_printf(out, "%.2g", shown);
	else
		sm_buf_printf(out, "%.*f", size > 0 ? (size < 99.95) + (size < 9.995) : 0, shown);
}

static struct sm_error *add_share(const struct sm_sheet *sheet, struct sm_grid *grid, enum sm_scope scope,
				  bool is_optional)
{
	const struct sm_report *report = sheet->report;
	double all = (double)sm_view_amount(report->view, sheet->whole, SM_TOTAL, report->main_event).value;

	sm_buf_puts(&grid->text, sheet->whole ? "share" : scope == SM_SELF ? "self" : "total");
	SM_TRY(sm_grid_add_column(grid, is_optional));
	sm_vec_each (row, &sheet->rows) {
		double part = (double)sm_view_amount(report->view, *row, scope, report->main_event).value;

		sm_buf_printf(&grid->text, part > 0 ? "%.1f%%" : "-", 100 * part / SM_MAX(all, 1));
		SM_TRY(sm_grid_add_cell(grid, is_optional ? SM_PLAIN : SM_BOLD));
	}
	return NULL;
}

/* "cpu/mem-loads,ldlat=30/u" is "mem-loads" where no other event could be. */
static const char *heading_of(const struct sm_profile *profile, const struct sm_event *event)
{
	static const char *const words[] = { "mem-loads-aux", "mem-loads", "mem-stores" };
	size_t chosen = SM_COUNT(words), fitting[SM_COUNT(words) + 1] = { 0 };

	sm_vec_each (other, &profile->events) {
		size_t word = other->has_accesses ? 0 : SM_COUNT(words);

		while (word < SM_COUNT(words) && !strstr(other->name, words[word]))
			word++;
		fitting[word]++;
		chosen = other == event ? word : chosen;
	}
	return chosen < SM_COUNT(words) && fitting[chosen] == 1 ? words[chosen] : event->name;
}

static struct sm_error *add_event(const struct sm_sheet *sheet, struct sm_grid *grid, uint32_t index, bool is_optional)
{
	const struct sm_event *events = sheet->report->profile->events.items, *event = &events[index];
	bool is_beside_latency = event->has_accesses && events[sheet->report->main_event].is_of_accesses;
	bool is_sampled = event->weight <= SM_WEIGHT_DELTA && event->samples != event->total && !is_beside_latency;

	sm_buf_puts(&grid->text, heading_of(sheet->report->profile, event));
	SM_TRY(sm_grid_add_column(grid, is_optional));
	sm_vec_each (row, &sheet->rows) {
		struct sm_amount amount = sm_view_amount(sheet->report->view, *row, sheet->scope, index);
		bool is_known = !sm_amount_is_empty(amount) || event->weight == SM_WEIGHT_DELTA || event->waiting ||
				event->weight == SM_WEIGHT_EXACT;

		sm_text_quantity(&grid->text, is_known ? sm_event_real(event, amount.value) : NAN, event->unit);

		double reach = SM_NORMAL_95 *
			       sm_estimate_wait_error(sheet->report->estimator, *row, sheet->scope, index) /
			       (double)SM_MAX(amount.value, 1);
		if (reach >= 0.005) {
			sm_buf_printf(&grid->note, reach < 9.995 ? "±%.0f%%" : "wide", 100 * reach);
			sheet->notes->has_interval = true;
		} else if (is_sampled && amount.samples && !event->waiting) {
			sm_buf_putc(&grid->note, '(');
			sm_text_quantity(&grid->note, (double)amount.samples, "");
			sm_buf_putc(&grid->note, ')');
			sheet->notes->has_samples = true;
		}
		SM_TRY(sm_grid_add_cell(grid, SM_PLAIN));
	}
	return NULL;
}

void sm_describe_doubt(struct sm_buf *note, struct sm_estimate estimate, struct sm_sheet_notes *notes)
{
	double reach = SM_MAX(estimate.high - estimate.value, estimate.value - estimate.low) / fabs(estimate.value);

	if (estimate.trust == SM_TRUST_SMEARED) {
		sm_buf_puts(note, "smeared");
		notes->has_smeared = true;
	} else if (estimate.is_partial) {
		sm_buf_puts(note, "partial");
		notes->has_partial = true;
	} else if (estimate.trust == SM_TRUST_FEW) {
		sm_buf_puts(note, "few");
		notes->has_few = true;
	} else if (isfinite(reach)) {
		sm_buf_printf(note, reach < 9.995 ? "±%.*f%%" : "wide", reach < 0.00995 ? 1 : 0, 100 * reach);
		notes->has_interval = true;
	}
}

static enum sm_style style_of(const struct sm_metric *metric, struct sm_estimate estimate, double typical)
{
	if (estimate.trust == SM_TRUST_FEW || estimate.trust == SM_TRUST_SMEARED)
		return SM_DIM;
	if (!metric->better || !(estimate.low > typical || estimate.high < typical))
		return SM_PLAIN;
	return (estimate.low > typical) == (metric->better == SM_BETTER_HIGHER) ? SM_GOOD : SM_BAD;
}

struct sm_error *sm_sheet_add_metric(const struct sm_sheet *sheet, struct sm_grid *grid, uint32_t index,
				     bool is_optional)
{
	const struct sm_report *report = sheet->report;
	const struct sm_metric *metric = &report->metrics->list.items[index];
	double typical = sm_estimate_value(report->estimator, SM_ALL, SM_TOTAL, index);

	if (metric->whole_run_only)
		return NULL;
	sm_buf_puts(&grid->text, metric->name);
	SM_TRY(sm_grid_add_column(grid, is_optional));
	sm_vec_each (row, &sheet->rows) {
		struct sm_estimate estimate = sm_estimate(report->estimator, *row, sheet->scope, index);
		bool is_bound = isnan(estimate.value) && !isnan(estimate.high);

		sm_buf_puts(&grid->text, is_bound ? "<" : "");
		sm_format_metric(&grid->text, metric, is_bound ? estimate.high : estimate.value);
		if (is_bound || !isnan(estimate.value))
			sm_describe_doubt(&grid->note, estimate, sheet->notes);
		SM_TRY(sm_grid_add_cell(grid, style_of(metric, estimate, typical)));
	}
	return NULL;
}

static struct sm_error *add_extra(const struct sm_sheet *sheet, struct sm_grid *grid, size_t index)
{
	const struct sm_profile *profile = sheet->report->profile;
	const struct sm_table_column *column = &profile->extra.columns.items[index];
	bool has_value = false;

	sm_vec_each (row, &sheet->rows) {
		const int64_t *values = sm_report_extra(sheet->report, *row);

		has_value |= values && values[index];
	}
	if (!has_value)
		return NULL;
	/* Beside the row's own total, which counts a recursive label once. */
	sm_buf_puts(&grid->text, strcmp(column->name, "total") ? column->name : "every level");
	SM_TRY(sm_grid_add_column(grid, true));
	sm_vec_each (row, &sheet->rows) {
		const int64_t *values = sm_report_extra(sheet->report, *row);

		sm_text_quantity(&grid->text, values ? (double)values[index] : NAN,
				 column->is_counter ? profile->events.items[0].unit : "");
		SM_TRY(sm_grid_add_cell(grid, SM_PLAIN));
	}
	return NULL;
}

static struct sm_error *add_lifetimes(const struct sm_sheet *sheet, struct sm_grid *grid)
{
	const struct sm_profile *profile = sheet->report->profile;

	for (int is_lifetime = !profile->run_start; is_lifetime < 2; is_lifetime++) {
		sm_buf_puts(&grid->text, is_lifetime ? "lived" : "started");
		SM_TRY(sm_grid_add_column(grid, !is_lifetime));
		sm_vec_each (row, &sheet->rows) {
			const struct sm_process *process = sm_view_label(sheet->report->view, *row)->process;

			sm_text_quantity(&grid->text,
					 !process      ? NAN
					 : is_lifetime ? sm_process_lifetime(process)
					 : process->start
						 ? (double)(process->start - SM_MIN(process->start, profile->run_start))
						 : NAN,
					 "ns");
			SM_TRY(sm_grid_add_cell(grid, SM_PLAIN));
		}
	}
	return NULL;
}

static struct sm_error *add_excess_columns(const struct sm_sheet *sheet, struct sm_grid *grid)
{
	const struct sm_event *event = &sheet->report->profile->events.items[sheet->excess->event];
	double all =
		sm_event_real(event, sm_view_amount(sheet->report->view, SM_ALL, SM_TOTAL, sheet->excess->event).value);

	sm_buf_printf(&grid->text, "excess %s", event->name);
	SM_TRY(sm_grid_add_column(grid, false));
	sm_vec_each (excess, &sheet->excess->rows) {
		sm_text_quantity(&grid->text, excess->amount < 100 ? excess->amount : round(excess->amount),
				 event->unit);
		sm_buf_printf(&grid->note, "%.1f%%", 100 * excess->amount / all);
		SM_TRY(sm_grid_add_cell(grid, SM_BOLD));
	}
	return sm_sheet_add_metric(sheet, grid, sheet->metric, false);
}

/* Where one of the two leads: the mean latency, and the other. */
static struct sm_error *add_access_columns(const struct sm_sheet *sheet, struct sm_grid *grid)
{
	const struct sm_report *report = sheet->report;

	sm_vec_each (index, &report->events) {
		const struct sm_event *event = &report->profile->events.items[*index];

		if (!event->is_of_accesses)
			continue;
		if (*index != report->main_event && (event->total || report->opts->show.count))
			SM_TRY(add_event(sheet, grid, *index, false));
		if (strcmp(event->name, SM_LATENCY_NAME) != 0)
			continue;
		sm_buf_puts(&grid->text, "mean");
		SM_TRY(sm_grid_add_column(grid, true));
		sm_vec_each (row, &sheet->rows) {
			struct sm_amount amount = sm_view_amount(report->view, *row, sheet->scope, *index);

			sm_text_quantity(&grid->text, round((double)amount.value / (double)amount.samples), "");
			SM_TRY(sm_grid_add_cell(grid, SM_PLAIN));
		}
	}
	return NULL;
}

static bool has_own_column(const struct sm_report *report, uint32_t index)
{
	const struct sm_event *events = report->profile->events.items, *event = &events[index];

	if (index == report->main_event || (event->is_of_accesses && events[report->main_event].is_of_accesses))
		return false;
	/* A line's name needs the room, and its loads and stores are listed below the table. */
	if (report->view->by == SM_BY_CACHELINE && events[report->main_event].is_of_accesses)
		return report->opts->show.count;
	return report->opts->show.count ||
	       (sm_event_occurred(event) && (!report->callers || event->has_accesses || event->is_of_accesses));
}

/* What the user asked for by name stays; of the rest, columns further right give way to the names first. */
struct sm_error *sm_sheet_add_columns(const struct sm_sheet *sheet, struct sm_grid *grid)
{
	const struct sm_report *report = sheet->report;
	const struct sm_report_opts *opts = report->opts;
	bool has_callees =
		!report->view->is_inverted && !opts->view.self_only && !sm_report_omits_totals(opts) &&
		report->profile->has_call_paths &&
		(report->view->by == SM_BY_PATH ? sheet->scope == SM_TOTAL : report->view->by <= SM_BY_MODULE);
	bool chose_metrics = opts->metrics.definitions.count || opts->metrics.selected.count;

	if (sheet->excess)
		return add_excess_columns(sheet, grid);
	SM_TRY(add_share(sheet, grid, sheet->scope, false));
	if (has_callees)
		SM_TRY(add_share(sheet, grid, sheet->scope == SM_SELF ? SM_TOTAL : SM_SELF, true));
	SM_TRY(add_event(sheet, grid, report->main_event, false));
	if (report->profile->events.items[report->main_event].is_of_accesses)
		SM_TRY(add_access_columns(sheet, grid));
	if (report->view->by == SM_BY_PROCESS && report->profile->processes.count)
		SM_TRY(add_lifetimes(sheet, grid));
	sm_vec_each (event, &report->events)
		if (has_own_column(report, *event) && report->profile->events.items[*event].waiting == SM_BLOCKED)
			SM_TRY(add_event(sheet, grid, *event, !opts->show.count));
	for (uint32_t i = 0; i < report->metrics->list.count; i++)
		SM_TRY(sm_sheet_add_metric(sheet, grid, i,
					   (i || report->view->by == SM_BY_PROCESS) && !chose_metrics &&
						   i != report->sort_metric));
	sm_vec_each (event, &report->events)
		if (has_own_column(report, *event) && report->profile->events.items[*event].waiting != SM_BLOCKED)
			SM_TRY(add_event(sheet, grid, *event, !opts->show.count));
	for (size_t i = 0; i < report->profile->extra.columns.count; i++)
		SM_TRY(add_extra(sheet, grid, i));
	return NULL;
}

static size_t name_width(const struct sm_sheet *sheet)
{
	size_t widest = NARROWEST_NAME;

	sm_vec_each (row, &sheet->rows) {
		size_t width = sm_text_width(sm_view_label(sheet->report->view, *row)->name);

		widest = SM_MAX(widest, width);
	}
	if (sheet->report->profile->extra.columns.count && !sheet->report->view->is_tree)
		return NARROWEST_NAME;
	return sheet->branches ? NAME_WIDTH + NARROWEST_NAME / 2 : SM_MIN(widest, NAME_WIDTH);
}

struct sm_error *sm_sheet_write(const struct sm_sheet *sheet, struct sm_output *output)
{
	const struct sm_report *report = sheet->report;
	SM_SCOPED(sm_grid) grid = sm_grid_make(report->opts->color, sm_report_width(report));
	SM_SCOPED(sm_buf) hidden = { 0 };
	struct sm_buf *out = &output->buf;

	SM_TRY(sm_sheet_add_columns(sheet, &grid));
	sm_grid_fit(&grid, name_width(sheet), sheet->notes->hidden.size ? &hidden : &sheet->notes->hidden);
	sm_grid_write_headings(&grid, sm_by_name(report->view->by), out);
	for (size_t i = 0; i < sheet->rows.count; i++) {
		struct sm_name_space space = { .color = grid.color, .width = grid.width, .column = grid.used };

		sm_grid_write_row(&grid, i, out);
		if (grid.used + NARROWEST_NAME > grid.width) {
			space.column = SM_NAME_INDENT;
			sm_buf_printf(out, "\n%*s", SM_NAME_INDENT, "");
		}
		if (sheet->branches)
			sm_write_tree_name(report->view, sheet->rows.items[i], sheet->branches[i], space, out);
		else
			sm_write_row_name(report->view, &sheet->rows, i, space, out);
		sm_buf_putc(out, '\n');
		SM_TRY(sm_output_drain(output));
	}
	return NULL;
}

/* Ends @text at the last space that leaves it within @width, or else at the first. Returns what follows, or NULL. */
static char *break_line(char *text, size_t width)
{
	char *chosen = NULL;
	size_t used = 0;

	for (char *word = text;; word = chosen + 1, used++) {
		char *end = strchrnul(word, ' '), after = *end;

		*end = '\0';
		used += sm_text_width(word);
		*end = after;
		if (used > width && chosen && chosen != text)
			break;
		if (!after)
			return NULL;
		chosen = end;
	}
	*chosen = '\0';
	return chosen + 1;
}

void sm_write_wrapped(const struct sm_report *report, enum sm_style style, struct sm_buf *text, struct sm_buf *out)
{
	SM_SCOPED(sm_buf) part = { 0 };

	for (char *line = text->data, *rest; line && *line; line = rest) {
		/* An indented line is an item of a list, and its rest hangs under it. */
		size_t indent = line > text->data && *text->data == ' ' ? HANGING_INDENT : 0;
		size_t width = sm_report_width(report) - indent;

		rest = break_line(line, width);
		sm_buf_truncate(&part, 0);
		sm_text_fit(&part, line, width);
		sm_buf_repeat(out, ' ', indent);
		sm_styled(out, report->opts->color, style, sm_buf_text(&part));
		sm_buf_putc(out, '\n');
	}
	out->failed |= text->failed || part.failed;
	sm_buf_truncate(text, 0);
}

void sm_write_title(const struct sm_report *report, struct sm_buf *out)
{
	const struct sm_profile *profile = report->profile;
	size_t width = sm_report_width(report);
	SM_SCOPED(sm_buf) subject = { 0 };
	SM_SCOPED(sm_buf) line = { 0 };

	sm_report_subject(report, &subject);
	sm_text_fit(&line, sm_buf_text(&subject), width / 2);
	sm_report_duration(profile, " · ", &line);
	if (profile->origin.cpu_model) {
		sm_buf_puts(&line, " · ");
		sm_text_fit(&line, profile->origin.cpu_model,
			    SM_MAX(width - SM_MIN(width, sm_text_width(sm_buf_text(&line))), width / 4));
	}
	sm_write_wrapped(report, SM_BOLD, &line, out);
}

void sm_sheet_write_notes(const struct sm_report *report, const struct sm_sheet_notes *notes, struct sm_buf *out)
{
	SM_SCOPED(sm_buf) line = { 0 };
	const struct {
		bool applies;
		const char *text;
	} keys[] = {
		{ notes->has_samples, "(n) samples" },
		{ notes->has_interval, "± 95% interval" },
		{ notes->has_few, "few: too few samples to trust" },
		{ notes->has_partial, "partial: much of what may belong here was counted and not sampled" },
		{ notes->has_smeared,
		  "smeared: visits are shorter than the leader's period, so the ratio mixes in its neighbours'; "
		  "sample independently or faster" },
	};

	for (size_t i = 0; i < SM_COUNT(keys); i++)
		if (keys[i].applies)
			sm_buf_printf(&line, "%s%s", line.size ? " · " : "", keys[i].text);
	sm_buf_puts(out, line.size || notes->hidden.size ? "\n" : "");
	sm_write_wrapped(report, SM_DIM, &line, out);
	if (notes->hidden.size)
		sm_buf_printf(&line, "Not enough room for: %s. Pick with --show and -M, or use --format json.",
			      notes->hidden.data);
	sm_write_wrapped(report, SM_DIM, &line, out);
}

void sm_write_command(const struct sm_report *report, const char *lead, const char *options, const char *word,
		      struct sm_buf *out)
{
	const struct sm_report_opts *opts = report->opts;
	SM_SCOPED(sm_buf) line = { 0 };

	sm_buf_printf(&line, "%s stackmeter ", lead);
	if (*options == '-') /* and not another command */
		sm_buf_printf(&line, "%s ", opts->again.command);
	sm_buf_puts(&line, options);
	if (word) {
		sm_buf_putc(&line, ' ');
		sm_text_shell_word(&line, word);
	}

	bool fits = sm_text_width(sm_buf_text(&line)) + sm_text_width(opts->again.operands) < sm_report_width(report);
	sm_buf_printf(&line, "%s%s", *opts->again.operands ? " " : "", fits ? opts->again.operands : "…");
	if (sm_ends_with(sm_buf_text(&line), " "))
		sm_buf_truncate(&line, line.size - 1);
	sm_text_fit(out, sm_buf_text(&line), sm_report_width(report));
	sm_buf_putc(out, '\n');
}
