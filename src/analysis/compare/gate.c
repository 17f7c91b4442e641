#include "analysis/compare/gate.h"

#include <math.h>

#include "base/text.h"

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

static const char *copy_trimmed(struct sm_arena *arena, const char *start, const char *end)
{
	start = skip_spaces(start);
	while (end > start && strchr(" \t", end[-1]))
		end--;
	return sm_arena_copy(arena, start, (size_t)(end - start));
}

struct sm_error *sm_gate_parse(const char *text, struct sm_arena *arena, struct sm_gate *gate)
{
	const char *sign = strpbrk(text, "<>"), *number = sign ? skip_spaces(sign + 1) : "";
	char *end;

	*gate = (struct sm_gate){ .text = text, .threshold = strtod(number, &end) };

	const char *rest = skip_spaces(end);
	gate->is_relative = *rest == '%';
	rest = skip_spaces(rest + gate->is_relative);
	if (!sign || sign == skip_spaces(text) || end == number || !isfinite(gate->threshold) ||
	    (*rest && (!sm_starts_with(rest, "in ") || !*skip_spaces(rest + 2))))
		return sm_error_new(
			SM_ERROR_USAGE,
			"'%s' is not a limit such as 'cycles>+5%%', 'ipc<-5%%' or 'cycles>+5%% in FUNCTION'; "
			"quote it, or the shell takes > and < for itself",
			text);
	gate->direction = *sign == '>' ? SM_HIGHER : SM_LOWER;
	if (*sign == '>' ? gate->threshold < 0 : gate->threshold > 0)
		return sm_error_new(SM_ERROR_USAGE, "'%s' is ambiguous: write >+N%% for a rise, and <-N%% for a fall",
				    text);
	if (gate->is_relative)
		gate->threshold /= 100;
	SM_TRY_ALLOC(gate->name = copy_trimmed(arena, text, sign));
	if (*rest)
		SM_TRY_ALLOC(gate->function = copy_trimmed(arena, rest + 2, rest + strlen(rest)));
	return NULL;
}

static struct sm_error *find_function(const struct sm_view *view, const char *function, sm_row_id *row)
{
	SM_AUTO_FREE sm_names names = { 0 };
	SM_SCOPED(sm_buf) stable = { 0 };
	SM_SCOPED(sm_buf) hint = { 0 };

	sm_stable_symbol(function, &stable);
	for (*row = 1; *row < view->rows.count; ++*row) {
		const char *name = sm_view_label(view, *row)->name;

		if (!strcmp(name, function) || !strcmp(name, sm_buf_text(&stable)))
			return NULL;
		SM_TRY(sm_vec_push(&names, name));
	}
	sm_text_suggest(&hint, function, names.items, names.count);
	return sm_error_new(SM_ERROR_NOT_FOUND, "neither side has samples in a function '%s'%s", function,
			    sm_buf_text(&hint));
}

static struct sm_error *measure_elapsed(struct sm_gate *gate, struct sm_comparison *comparison)
{
	if (gate->function)
		return sm_error_new(SM_ERROR_USAGE, "only the whole program has an elapsed time; for a function, set "
						    "limits on its time and on " SM_OFF_CPU_NAME);
	sm_vec_each (run, &comparison->runs->list)
		if (!run->elapsed_ns)
			return sm_error_new(SM_ERROR_NOT_FOUND,
					    "%s does not say how long it ran; 'stackmeter record' stores that",
					    run->name);
	gate->column = SM_ELAPSED_COLUMN;
	gate->change = sm_comparison_elapsed(comparison);
	return NULL;
}

static struct sm_error *measure(struct sm_gate *gate, struct sm_comparison *comparison, const struct sm_view_opts *view)
{
	struct sm_view_opts by_function = *view;
	SM_AUTO(sm_view) *functions = NULL;
	sm_row_id row = SM_ALL;

	SM_AUTO(sm_error) *unknown = sm_comparison_find(comparison, gate->name, &gate->column);
	if (unknown && (!strcasecmp(gate->name, SM_ELAPSED_NAME) || !strcasecmp(gate->name, "elapsed")))
		return measure_elapsed(gate, comparison);
	SM_TRY(SM_TAKE(unknown));
	if (gate->function) {
		by_function.by = SM_BY_FUNCTION;
		by_function.callers = NULL;
		by_function.bottom_up = false;
		SM_TRY(sm_comparison_view(comparison->runs, &by_function, &functions));
		SM_TRY(find_function(functions, gate->function, &row));
	}
	gate->change = sm_comparison_chosen(comparison, functions ? functions : comparison->view, row, gate->column);
	return NULL;
}

/* In the column's unit. */
static double limit_of(const struct sm_gate *gate)
{
	return fabs(gate->threshold * (gate->is_relative ? gate->change.mean[SM_BASE] : 1));
}

/* By the interval that the user is shown: in percent for such a limit, unless a side is 0. */
static bool may_be_past_limit(const struct sm_gate *gate, const struct sm_column *column)
{
	const struct sm_change *change = &gate->change;
	struct sm_relative_interval shares = sm_change_relative_interval(change, sm_column_is_signed(column));
	bool is_rise = gate->direction == SM_HIGHER;

	if (gate->is_relative && !isnan(shares.low))
		return (is_rise ? shares.high : -shares.low) > fabs(gate->threshold);
	return (is_rise ? change->high : -change->low) > limit_of(gate);
}

struct doubt {
	const char *reason, *remedy;
};

/* Why a gate that has not failed cannot pass either. Zero if it can. */
static struct doubt find_doubt(const struct sm_gate *gate, const struct sm_comparison *comparison)
{
	const struct sm_change *change = &gate->change;

	if (!comparison->view->cells.count && gate->column != SM_ELAPSED_COLUMN)
		return (struct doubt){ "neither side has a sample left", "check the filters" };
	if (isnan(change->change))
		return (struct doubt){ "a side has no value",
				       "check that both sides count what it needs, and that no divisor is 0" };
	if (change->is_partial)
		return (struct doubt){ "the change could lie in what was counted and not sampled",
				       "sample more often, or set the limit on the whole program" };
	if (change->is_exact)
		return (struct doubt){ 0 };
	if (isnan(change->level))
		return (struct doubt){ "the noise between runs is unknown",
				       "give at least two runs a side, each with a value" };
	if (may_be_past_limit(gate, sm_comparison_column(comparison, gate->column)))
		return (struct doubt){ "the 95% interval of the change reaches past the limit",
				       "give more runs or longer ones, or widen the limit" };
	return (struct doubt){ 0 };
}

struct sm_error *sm_gate_check(struct sm_gate *gate, struct sm_comparison *comparison, const struct sm_view_opts *view)
{
	SM_TRY(sm_error_prefix(measure(gate, comparison, view), "--fail-on '%s'", gate->text));

	bool failed = gate->change.verdict == gate->direction && fabs(gate->change.change) > limit_of(gate);
	struct doubt doubt = failed ? (struct doubt){ 0 } : find_doubt(gate, comparison);

	gate->outcome = failed ? SM_GATE_FAILED : doubt.reason ? SM_GATE_INCONCLUSIVE : SM_GATE_PASSED;
	gate->reason = doubt.reason;
	gate->remedy = doubt.remedy;
	if (!doubt.reason)
		return NULL;
	return sm_warn(&comparison->runs->profile->warnings, SM_GATE_WARNING "'%s' is inconclusive, as %s; %s.",
		       gate->text, gate->reason, gate->remedy);
}

const char *sm_gate_outcome_name(enum sm_gate_outcome outcome)
{
	static const char *const names[] = { "passed", "failed", "inconclusive" };

	return names[outcome];
}
