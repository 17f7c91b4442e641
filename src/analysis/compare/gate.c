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

static struct sm_error *measure(struct sm_gate *gate, struct sm_comparison *comparison, const struct sm_view_opts *view)
{
	struct sm_view_opts by_function = *view;
	SM_AUTO(sm_view) *functions = NULL;
	sm_row_id row = SM_ALL;

	SM_TRY(sm_comparison_find(comparison, gate->name, &gate->column));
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

struct sm_error *sm_gate_check(struct sm_gate *gate, struct sm_comparison *comparison, const struct sm_view_opts *view)
{
	const struct sm_change *change = &gate->change;
	struct sm_warnings *warnings = &comparison->runs->profile->warnings;

	SM_TRY(sm_error_prefix(measure(gate, comparison, view), "--fail-on '%s'", gate->text));

	double limit = fabs(gate->threshold * (gate->is_relative ? change->mean[SM_BASE] : 1));
	gate->failed = change->verdict == gate->direction && fabs(change->change) > limit;
	if (isnan(change->change))
		return sm_warn(warnings, "--fail-on '%s' cannot fail, as %s has no value on one side.", gate->text,
			       gate->name);
	if (isnan(change->level) && !change->is_exact)
		return sm_warn(warnings, "--fail-on '%s' cannot fail, as the noise of %s is unknown. Give more runs.",
			       gate->text, gate->name);
	return NULL;
}
