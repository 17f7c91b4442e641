#include "analysis/compare/comparison.h"

#include <math.h>

#include "base/text.h"

/*
 * The chance that a comparison of an unchanged program flags anything is shared out between all its tests, by a
 * weighted Bonferroni rule: equally between columns, then as below, then between rows by their size over both sides. So
 * thousands of tiny rows take little power from the large ones.
 */
#define FALSE_ALARMS 0.05
#define PART_FOR_PROGRAM 0.3
#define PART_FOR_SELF 0.5
#define PART_FOR_TOTALS 0.2

/* Time and cycles vary between runs even when they are read exactly. */
static bool is_repeatable(const struct sm_event *event)
{
	static const char *const kinds[] = { "instructions", "inst_retired", "branches", "faults" };

	for (size_t i = 0; i < SM_COUNT(kinds); i++)
		if (strcasestr(event->name, kinds[i]))
			return event->weight == SM_WEIGHT_EXACT && strcmp(event->unit, "ns") != 0;
	return false;
}

static struct sm_error *add_event(struct sm_comparison *comparison, uint32_t index)
{
	const struct sm_event *event = &comparison->runs->profile->events.items[index];

	sm_vec_each (column, &comparison->columns)
		if (column->event == index)
			return NULL;
	return sm_vec_push(&comparison->columns,
			   (struct sm_column){ event->name, event->unit, .event = index, .better = SM_BETTER_LOWER,
					       .is_exact = is_repeatable(event) });
}

static struct sm_error *add_events(struct sm_comparison *comparison, const sm_names *show)
{
	const struct sm_profile *profile = comparison->runs->profile;
	uint32_t found[SM_MAX_EVENTS];

	sm_vec_each (name, show) {
		size_t count;

		SM_TRY(sm_error_prefix(sm_match_events(profile, *name, found, &count), "--show"));
		for (size_t i = 0; i < count; i++)
			SM_TRY(add_event(comparison, found[i]));
	}
	for (uint32_t event = 0; event < profile->events.count && !show->count; event++)
		if (profile->events.items[event].is_default)
			SM_TRY(add_event(comparison, event));
	for (uint32_t event = 0; event < profile->events.count && !show->count; event++)
		if (profile->events.items[event].samples || !sm_starts_with(profile->events.items[event].name, "dummy"))
			SM_TRY(add_event(comparison, event));
	return comparison->columns.count ? NULL : add_event(comparison, 0);
}

static struct sm_error *add_metrics(struct sm_comparison *comparison, size_t *most_inputs)
{
	const struct sm_profile *profile = comparison->runs->profile;

	sm_vec_each (metric, &comparison->metrics->list) {
		struct sm_column column = { metric->name, metric->unit, metric, SM_NONE, metric->better, true };

		for (size_t input = 0; input < metric->input_count; input++)
			for (size_t i = 0; i < metric->inputs[input].event_count; i++)
				column.is_exact &=
					is_repeatable(&profile->events.items[metric->inputs[input].events[i]]);
		*most_inputs = SM_MAX(*most_inputs, metric->input_count);
		SM_TRY(sm_vec_push(&comparison->columns, column));
	}
	return NULL;
}

static bool same_amounts(const struct sm_view *view, sm_row_id a, enum sm_scope scope, sm_row_id b)
{
	for (uint32_t event = 0; event < view->profile->events.count; event++) {
		struct sm_amount first = sm_view_amount(view, a, scope, event),
				 second = sm_view_amount(view, b, SM_TOTAL, event);

		if (first.samples != second.samples || first.value != second.value)
			return false;
	}
	return true;
}

/* A total that is the whole program, or the row's self, is the same test over again. */
static enum sm_test_part part_of(const struct sm_view *view, sm_row_id row, enum sm_scope scope)
{
	if (same_amounts(view, row, scope, SM_ALL))
		return SM_PART_PROGRAM;
	return scope == SM_SELF || same_amounts(view, row, SM_SELF, row) ? SM_PART_SELF : SM_PART_TOTAL;
}

static void sum_total_sizes(struct sm_comparison *comparison)
{
	const struct sm_view *view = comparison->view;

	for (sm_row_id row = 1; row < view->rows.count; row++) {
		if ((view->is_tree && same_amounts(view, row, SM_TOTAL, view->rows.items[row].parent)) ||
		    part_of(view, row, SM_TOTAL) != SM_PART_TOTAL)
			continue;
		for (uint32_t event = 0; event < view->profile->events.count; event++)
			comparison->total_sizes[event] += (double)sm_view_amount(view, row, SM_TOTAL, event).value;
	}
}

static struct sm_error *add_warnings(const struct sm_comparison *comparison)
{
	struct sm_runs *runs = comparison->runs;
	const struct sm_event *events = runs->profile->events.items;
	bool is_exact = true, has_deltas = false, has_gaps = false;

	sm_vec_each (column, &comparison->columns) {
		is_exact &= column->is_exact;
		has_deltas |= !column->metric && events[column->event].weight == SM_WEIGHT_DELTA &&
			      !events[column->event].is_of_accesses;
		for (int side = SM_BASE; side <= SM_NEW && !column->metric; side++) {
			const struct sm_event_gap *gap = &comparison->sums.gaps[column->event];

			has_gaps |=
				gap->sampled[side] > 0 && gap->unsampled[side] > SM_MOST_MISSING * gap->sampled[side];
		}
	}
	if (has_gaps)
		SM_TRY(sm_warn(
			&runs->profile->warnings,
			"the whole program is judged by its counted totals. A row whose change could lie in what "
			"was counted and not sampled is marked partial, and gets no verdict."));
	if (!sm_runs_show_noise(runs) && !is_exact)
		SM_TRY(sm_warn(
			&runs->profile->warnings,
			"with one run on a side, run-to-run noise is unknown: only exact counts get a verdict, and "
			"intervals cover sampling error alone. Give several runs with --base and --new, or use "
			"'stackmeter compare'."));
	if (has_deltas)
		SM_TRY(sm_warn(&runs->profile->warnings,
			       "a leader sampled these events, so a change in code that runs in short bursts may show "
			       "up on its neighbours. Record with --sampling independent to place it."));
	return NULL;
}

static struct sm_error *prepare_tests(struct sm_comparison *comparison, unsigned parts, size_t most_inputs)
{
	const struct sm_runs *runs = comparison->runs;
	size_t columns = comparison->columns.count + comparison->has_elapsed +
			 (runs->extra.columns.count || runs->artifacts.columns.count);

	SM_TRY(sm_run_sums_init(&comparison->sums, runs, most_inputs));
	SM_TRY_ALLOC(comparison->total_sizes = calloc(runs->profile->events.count, sizeof(*comparison->total_sizes)));
	SM_TRY_ALLOC(comparison->changes = calloc(comparison->columns.count, sizeof(*comparison->changes)));
	comparison->column_level = FALSE_ALARMS / SM_MAX(parts, 1) / (double)columns;
	sum_total_sizes(comparison);
	return NULL;
}

struct sm_error *sm_comparison_view(struct sm_runs *runs, const struct sm_view_opts *opts, struct sm_view **out)
{
	struct sm_view_opts matching = *opts;

	matching.rename = sm_thread_names_rename;
	matching.rename_context = &runs->threads;
	return sm_view_new(runs->profile, &matching, out);
}

struct sm_error *sm_comparison_new(struct sm_runs *runs, const struct sm_comparison_opts *opts,
				   struct sm_comparison **out)
{
	SM_AUTO(sm_comparison) *comparison = calloc(1, sizeof(*comparison));
	size_t most_inputs = 0;

	SM_TRY_ALLOC(comparison);
	comparison->runs = runs;
	comparison->has_elapsed = true;
	sm_vec_each (run, &runs->list)
		comparison->has_elapsed &= run->elapsed_ns > 0;
	SM_TRY(sm_metrics_bind(runs->profile, &opts->metrics, &comparison->metrics));
	SM_TRY(add_events(comparison, &opts->show));
	comparison->event_columns = comparison->columns.count;
	SM_TRY(add_metrics(comparison, &most_inputs));
	SM_TRY(sm_comparison_view(runs, &opts->view, &comparison->view));
	SM_TRY(prepare_tests(comparison, opts->parts, most_inputs));
	SM_TRY(add_warnings(comparison));
	*out = SM_TAKE(comparison);
	return NULL;
}

static double event_share(const struct sm_comparison *comparison, sm_row_id row, enum sm_scope scope,
			  enum sm_test_part part, uint32_t event)
{
	double size = (double)sm_view_amount(comparison->view, row, scope, event).value;
	double all = part == SM_PART_TOTAL ? comparison->total_sizes[event]
					   : (double)sm_view_amount(comparison->view, SM_ALL, SM_TOTAL, event).value;

	return all > 0 ? size / all : 0;
}

static double row_level(const struct sm_comparison *comparison, sm_row_id row, enum sm_scope scope,
			enum sm_test_part part, const struct sm_column *column)
{
	const struct sm_metric *metric = column->metric;
	double level = comparison->column_level, shares = 0, events = 0;

	if (part == SM_PART_PROGRAM)
		return level * PART_FOR_PROGRAM;
	level *= part == SM_PART_SELF ? PART_FOR_SELF : PART_FOR_TOTALS;
	if (!metric)
		return level * event_share(comparison, row, scope, part, column->event);
	for (size_t input = 0; input < metric->input_count; input++)
		for (size_t i = 0; i < metric->inputs[input].event_count; i++, events++)
			shares += event_share(comparison, row, scope, part, metric->inputs[input].events[i]);
	return events > 0 ? level * shares / events : 0;
}

const struct sm_change *sm_comparison_row(struct sm_comparison *comparison, sm_row_id row, enum sm_scope scope)
{
	struct sm_span spare, only = { 0 };
	size_t count;
	const struct sm_span *leaves = sm_view_leaves(comparison->view, row, scope, &spare, &count);
	enum sm_test_part part = part_of(comparison->view, row, scope);

	if (count == 1 && leaves->first != leaves->end)
		only = *leaves;
	if (comparison->has_last && count <= 1 && part == comparison->last_part &&
	    only.first == comparison->last_leaves.first && only.end == comparison->last_leaves.end)
		return comparison->changes;
	comparison->has_last = count <= 1;
	comparison->last_leaves = only;
	comparison->last_part = part;
	sm_run_sums_gather(&comparison->sums, comparison->view, leaves, count);
	for (size_t i = 0; i < comparison->columns.count; i++) {
		const struct sm_column *column = &comparison->columns.items[i];

		if (column->metric && column->metric->whole_run_only && row != SM_ALL)
			comparison->changes[i] = sm_change_untested(NAN, NAN, NAN);
		else
			comparison->changes[i] = sm_run_sums_test(&comparison->sums, column,
								  row_level(comparison, row, scope, part, column));
	}
	return comparison->changes;
}

enum sm_presence sm_comparison_presence(const struct sm_comparison *comparison)
{
	const struct sm_run_sums *sums = &comparison->sums;
	size_t runs = comparison->runs->list.count, events = comparison->runs->profile->events.count;
	bool is_in[2] = { false, false };

	each_present (each, sums)
		for (size_t event = 0; event < events; event++)
			is_in[each->side] |= !sm_amount_is_empty(sums->amounts[event * runs + each->run]);
	if (is_in[SM_BASE] == is_in[SM_NEW])
		return SM_IN_BOTH;
	return is_in[SM_NEW] ? SM_ONLY_NEW : SM_ONLY_BASE;
}

struct sm_change sm_comparison_chosen(struct sm_comparison *comparison, const struct sm_view *view, sm_row_id row,
				      uint32_t column)
{
	struct sm_span spare;
	size_t count;
	const struct sm_span *leaves = sm_view_leaves(view, row, SM_TOTAL, &spare, &count);

	comparison->has_last = false;
	sm_run_sums_gather(&comparison->sums, view, leaves, count);
	return sm_run_sums_test(&comparison->sums, &comparison->columns.items[column],
				comparison->column_level * PART_FOR_PROGRAM);
}

const struct sm_column *sm_comparison_column(const struct sm_comparison *comparison, uint32_t column)
{
	static const struct sm_column elapsed = { SM_ELAPSED_NAME, "ns", .event = SM_NONE, .better = SM_BETTER_LOWER };

	return column == SM_ELAPSED_COLUMN ? &elapsed : &comparison->columns.items[column];
}

struct sm_change sm_comparison_elapsed(struct sm_comparison *comparison)
{
	if (!comparison->has_elapsed)
		return sm_change_untested(NAN, NAN, NAN);
	for (size_t i = 0; i < comparison->runs->list.count; i++)
		comparison->sums.values[i] = (double)comparison->runs->list.items[i].elapsed_ns;
	return sm_run_sums_test_values(&comparison->sums, false, comparison->column_level);
}

/* All the cells of both tables share the allowance of one column. */
static struct sm_change test_table_cell(struct sm_comparison *comparison, bool is_artifact, const char *row,
					size_t column, bool is_exact)
{
	const struct sm_runs *runs = comparison->runs;

	for (size_t i = 0; i < runs->list.count; i++) {
		const struct sm_run *run = &runs->list.items[i];
		const int64_t *values = sm_table_find(is_artifact ? &run->artifacts : &run->extra, row);

		comparison->sums.values[i] = values ? (double)values[column] : 0;
		if (!is_artifact && run->leads_with_other_event && runs->extra.columns.items[column].is_counter)
			return (struct sm_change){
				.mean = { NAN, NAN }, .change = NAN, .low = NAN, .high = NAN, .verdict = SM_UNCLEAR
			};
	}
	return sm_run_sums_test_values(&comparison->sums, is_exact,
				       comparison->column_level /
					       (double)(runs->extra.values.count + runs->artifacts.values.count));
}

struct sm_change sm_comparison_extra(struct sm_comparison *comparison, const char *row, size_t column)
{
	const struct sm_runs *runs = comparison->runs;

	return test_table_cell(comparison, false, row, column,
			       !runs->extra.columns.items[column].is_counter ||
				       is_repeatable(runs->profile->events.items));
}

struct sm_change sm_comparison_artifact(struct sm_comparison *comparison, const char *name)
{
	return test_table_cell(comparison, true, name, 0, true);
}

struct sm_error *sm_comparison_find(const struct sm_comparison *comparison, const char *name, uint32_t *column)
{
	const struct sm_profile *profile = comparison->runs->profile;
	uint32_t found[SM_MAX_EVENTS];
	SM_AUTO_FREE sm_names names = { 0 };
	SM_SCOPED(sm_buf) hint = { 0 };
	size_t count = 0;

	for (*column = 0; *column < comparison->columns.count; ++*column)
		if (!strcasecmp(comparison->columns.items[*column].name, name))
			return NULL;

	SM_AUTO(sm_error) *no_event = sm_match_events(profile, name, found, &count);
	if (!no_event && count > 1)
		return sm_error_new(SM_ERROR_USAGE, "'%s' is several events; name one, such as %s, or sum them with -m",
				    name, profile->events.items[*found].name);
	for (*column = 0; *column < comparison->columns.count; ++*column) {
		if (!no_event && comparison->columns.items[*column].event == *found)
			return NULL;
		SM_TRY(sm_vec_push(&names, comparison->columns.items[*column].name));
	}
	sm_text_suggest(&hint, name, names.items, names.count);
	for (size_t i = 0, is_silent = !hint.size; is_silent && i < SM_MIN(names.count, 12); i++)
		sm_buf_printf(&hint, "%s%s", i ? ", " : "; it has ", names.items[i]);
	return sm_error_new(SM_ERROR_NOT_FOUND, "the comparison has no event or metric '%s'%s", name,
			    sm_buf_text(&hint));
}

void sm_comparison_free(struct sm_comparison *comparison)
{
	if (!comparison)
		return;
	sm_run_sums_clear(&comparison->sums);
	free(comparison->total_sizes);
	free(comparison->changes);
	sm_view_free(comparison->view);
	sm_metrics_free(comparison->metrics);
	sm_vec_clear(&comparison->columns);
	free(comparison);
}
