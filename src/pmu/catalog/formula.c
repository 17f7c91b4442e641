#include "pmu/catalog/formula.h"

#include <math.h>

#include "base/hash.h"
#include "base/text.h"

enum { MAX_REFERENCE_DEPTH = 64, MAX_NAMED_MISSING = 8 };

/* `memos` maps each metric that was linked to the program step that computes it, with these flags above. */
#define MEMO_DONE (1ULL << 32)
#define MEMO_LACKS (1ULL << 33)

struct missing {
	const char *name;
	struct sm_error *cause;
	const char *text; /* of the formula that names it */
	size_t offset;
	bool before_dash; /* as in `page-faults`, which is a subtraction */
};

struct binding {
	const struct sm_binder *binder;
	const char *modifiers, *pmu;
	struct sm_linker linker;
	SM_VEC(const struct sm_metric_def *) active; /* being linked, outermost first */
	struct sm_map memos, input_names;
	SM_VEC(struct missing) missing;
	size_t lacks; /* grows whenever something missing is used */
	bool whole_run;
};

static void forget_missing(struct binding *binding, size_t keep)
{
	while (binding->missing.count > keep)
		sm_error_free(binding->missing.items[--binding->missing.count].cause);
}

static void binding_clear(struct binding *binding)
{
	forget_missing(binding, 0);
	sm_vec_clear(&binding->missing);
	sm_vec_clear(&binding->active);
	sm_map_clear(&binding->memos);
	sm_map_clear(&binding->input_names);
	sm_linker_clear(&binding->linker);
}

/* Puts NaN for a missing event and keeps @cause, so that one message can name all that is missing. */
static struct sm_error *link_missing(struct binding *binding, const struct sm_expr *expr,
				     const struct sm_expr_node *leaf, struct sm_error *cause, uint32_t *step)
{
	SM_AUTO(sm_error) *owned = cause;
	bool skip = binding->missing.count > MAX_NAMED_MISSING;

	binding->lacks++;
	sm_vec_each (earlier, &binding->missing)
		skip |= !strcmp(earlier->name, leaf->name);
	if (!skip) {
		const char *name = sm_arena_strdup(&binding->binder->catalog->arena, leaf->name);
		bool before_dash = expr->text[leaf->offset + strlen(leaf->name)] == '-';

		SM_TRY_ALLOC(name);
		SM_TRY(sm_vec_push(&binding->missing,
				   (struct missing){ name, owned, expr->text, leaf->offset, before_dash }));
		owned = NULL;
	}
	return sm_link_number(&binding->linker, NAN, step);
}

static bool is_active(const struct binding *binding, const struct sm_metric_def *metric)
{
	sm_vec_each (active, &binding->active)
		if (!strcasecmp((*active)->name, metric->name))
			return true;
	return false;
}

static struct sm_error *in_metric(struct sm_error *error, const struct sm_metric_def *metric)
{
	if (metric->file)
		return sm_error_prefix(error, "%s: metric '%s'", metric->file, metric->name);
	return sm_error_prefix(error, "metric '%s'", metric->name);
}

static struct sm_error *link_text(struct binding *binding, const struct sm_metric_def *metric, const char *text,
				  uint32_t *step)
{
	SM_SCOPED(sm_expr) expr = { 0 };

	if (binding->active.count == MAX_REFERENCE_DEPTH)
		return sm_error_new(SM_ERROR_LIMIT, "metrics refer to each other more than %d deep",
				    MAX_REFERENCE_DEPTH);
	SM_TRY(in_metric(sm_expr_parse(text, &expr), metric));
	SM_TRY(sm_vec_push(&binding->active, metric));

	struct sm_error *error = sm_link_expr(&binding->linker, &expr, step);
	binding->active.count--;
	return error && binding->active.count && sm_error_kind(error) == SM_ERROR_LIMIT ? error
											: in_metric(error, metric);
}

/* A vendor's file hides what is built in, except for the forms that sample, which no such file has. */
static bool is_alternative(const struct sm_metric_def *first, const struct sm_metric_def *other)
{
	return sm_same_pmu(first->pmu, other->pmu) &&
	       (other->rank == first->rank || (other->for_sampling && first->rank != SM_RANK_USER));
}

/* Links the first alternative that lacks nothing. If all do, what the preferred one lacks stays noted. */
static struct sm_error *link_alternatives(struct binding *binding, const struct sm_metric_def *first,
					  const struct sm_metric_def **taken, uint32_t *step)
{
	size_t lacks = binding->lacks, missing = binding->missing.count, kept = SIZE_MAX;

	for (int preferred = 1; preferred >= 0; preferred--) {
		for (const struct sm_metric_def *metric = first; metric; metric = metric->next) {
			if (!is_alternative(first, metric) ||
			    (metric->for_sampling == binding->binder->sampling) != preferred)
				continue;
			binding->lacks = lacks;
			SM_TRY(link_text(binding, metric, metric->expr, step));
			if (binding->lacks == lacks) {
				forget_missing(binding, missing);
				*taken = metric;
				return NULL;
			}
			kept = SM_MIN(kept, binding->missing.count);
			forget_missing(binding, kept);
		}
	}
	return sm_link_number(&binding->linker, NAN, step);
}

static struct sm_error *link_reference(struct binding *binding, const struct sm_metric_def *metric, uint32_t *step)
{
	uint64_t memo = sm_map_get(&binding->memos, (uintptr_t)metric, 0);
	const struct sm_metric_def *taken = NULL;

	if (memo) {
		*step = (uint32_t)memo;
		binding->lacks += !!(memo & MEMO_LACKS);
		return NULL;
	}
	SM_TRY(link_alternatives(binding, metric, &taken, step));
	return sm_map_put(&binding->memos, (uintptr_t)metric, *step | MEMO_DONE | (taken ? 0 : MEMO_LACKS));
}

/* The metric that @name means in the formula being linked. With @sibling, only one from that formula's source. */
static const struct sm_metric_def *find_reference(const struct binding *binding, const char *name, bool sibling)
{
	const struct sm_metric_def *user = sm_vec_last(&binding->active), *other_pmu = NULL;

	for (const struct sm_metric_def *metric = sm_catalog_metric(binding->binder->catalog, name); metric;
	     metric = metric->next) {
		/* Case matters except in the user's formulas: vendors have a metric SLOTS and an event slots. */
		if ((sibling && metric->rank != user->rank) ||
		    ((sibling || user->rank != SM_RANK_USER) && strcmp(metric->name, name) != 0))
			continue;
		if (!metric->pmu || sm_same_pmu(metric->pmu, binding->pmu))
			return metric;
		other_pmu = other_pmu ?: metric;
	}
	return binding->pmu || (other_pmu && other_pmu->next && !sm_same_pmu(other_pmu->pmu, other_pmu->next->pmu))
		       ? NULL
		       : other_pmu;
}

static struct sm_error *find_event(struct binding *binding, const char *written, struct sm_operand *operand)
{
	const struct sm_binder *binder = binding->binder;
	const char *separator = !*binding->modifiers || strchr(written, '@') || strchr(written, ':') ? "" : ":";
	bool is_time = sm_ends_with(written, "_time");
	const char *name = sm_arena_printf(&binder->catalog->arena, "%s%s%s", written, is_time ? "" : separator,
					   is_time ? "" : binding->modifiers);

	SM_TRY_ALLOC(name);
	SM_TRY(binder->find(binder->context, name, sm_vec_last(&binding->active)->pmu ?: binding->pmu, operand));
	if (operand->id == SM_NONE || sm_map_get(&binding->input_names, operand->id, 0))
		return NULL;
	return sm_map_put(&binding->input_names, operand->id, (uintptr_t)name);
}

static struct sm_error *refuse_cycle(const struct binding *binding, const char *name)
{
	SM_SCOPED(sm_buf) path = { 0 };

	sm_vec_each (active, &binding->active)
		if (path.size || !strcasecmp((*active)->name, name))
			sm_buf_printf(&path, "%s -> ", (*active)->name);
	return sm_error_new(SM_ERROR_USAGE, "a cycle of metrics that refer to each other: %s%s", sm_buf_text(&path),
			    name);
}

static struct sm_error *link_name(struct binding *binding, const struct sm_expr *expr, const struct sm_expr_node *leaf,
				  uint32_t *step)
{
	const struct sm_metric_def *metric = find_reference(binding, leaf->name, true);
	struct sm_operand operand = { 0 };

	if (metric && !is_active(binding, metric))
		return link_reference(binding, metric, step);

	SM_AUTO(sm_error) *error = find_event(binding, leaf->name, &operand);
	if (!error && operand.id != SM_NONE)
		return sm_link_input(&binding->linker, operand.id, step);
	if (!error) {
		binding->whole_run = true;
		return sm_link_number(&binding->linker, operand.constant, step);
	}
	if (sm_error_kind(error) != SM_ERROR_NOT_FOUND)
		return sm_expr_point(SM_TAKE(error), expr->text, leaf->offset);

	if (sm_vec_last(&binding->active)->rank != SM_RANK_BUILT_IN)
		SM_TRY(sm_catalog_load(binding->binder->catalog, SM_CATALOG_METRICS));
	metric = metric ?: find_reference(binding, leaf->name, false);
	if (!metric)
		return link_missing(binding, expr, leaf, SM_TAKE(error), step);
	return is_active(binding, metric) ? refuse_cycle(binding, leaf->name) : link_reference(binding, metric, step);
}

static struct sm_error *link_question(struct binding *binding, const struct sm_expr *expr,
				      const struct sm_expr_node *leaf, uint32_t *step)
{
	struct sm_operand operand = { 0 };
	SM_AUTO(sm_error) *error = find_event(binding, leaf->name, &operand);

	if (error && sm_error_kind(error) != SM_ERROR_NOT_FOUND)
		return sm_expr_point(SM_TAKE(error), expr->text, leaf->offset);
	if (leaf->op == SM_OP_HAS_EVENT)
		return sm_link_number(&binding->linker, !error, step);
	if (error)
		return link_missing(binding, expr, leaf, SM_TAKE(error), step);
	if (leaf->op == SM_OP_AGGR_NR)
		return link_missing(binding, expr, leaf, sm_error_new(SM_ERROR_NOT_FOUND, "aggr_nr() is not supported"),
				    step);
	return sm_link_number(&binding->linker, operand.sources, step);
}

static struct sm_error *resolve(struct sm_linker *linker, const struct sm_expr *expr, const struct sm_expr_node *leaf,
				uint32_t *step)
{
	struct binding *binding = linker->context;
	const struct sm_binder *binder = binding->binder;

	switch (leaf->op) {
	case SM_OP_NAME:
		return link_name(binding, expr, leaf, step);
	case SM_OP_LITERAL:
		if (!isnan(binder->literal(binder->context, leaf->literal)))
			return sm_link_number(linker, binder->literal(binder->context, leaf->literal), step);
		return link_missing(
			binding, expr, leaf,
			sm_error_new(SM_ERROR_NOT_FOUND, "%s is not known for the measured machine", leaf->name), step);
	case SM_OP_CPUID:
		if (*binder->catalog->cpu.id)
			return sm_link_number(linker, sm_cpu_matches(&binder->catalog->cpu, leaf->name), step);
		return link_missing(binding, expr, leaf,
				    sm_error_new(SM_ERROR_NOT_FOUND, "the measured CPU is not known"), step);
	default:
		return link_question(binding, expr, leaf, step);
	}
}

static struct sm_error *report_missing(const struct binding *binding, const struct sm_metric_def *metric)
{
	const struct missing *first = binding->missing.items;
	SM_SCOPED(sm_buf) message = { 0 };

	if (!binding->missing.count)
		return sm_error_new(SM_ERROR_NOT_FOUND, "metric '%s' lacks events", metric->name);
	sm_buf_puts(&message, sm_error_message(first->cause));
	if (first->before_dash && !strstr(sm_buf_text(&message), "\\-"))
		sm_buf_puts(&message, "; a '-' inside a name is written '\\-'");
	for (size_t i = 1; i < binding->missing.count; i++)
		sm_buf_printf(&message, "%s%s", i > 1 ? ", " : "; it also lacks ",
			      i < MAX_NAMED_MISSING ? first[i].name : "...");

	struct sm_error *error = sm_error_new(SM_ERROR_NOT_FOUND, "%s", sm_buf_text(&message));
	if (metric->rank == SM_RANK_USER && first->text == metric->expr)
		error = sm_expr_point(error, first->text, first->offset);
	return sm_error_prefix(error, "metric '%s'", metric->name);
}

static struct sm_error *finish(const struct binding *binding, uint32_t step, struct sm_formula *formula)
{
	struct sm_arena *arena = &binding->binder->catalog->arena;

	SM_TRY(in_metric(sm_link_finish(&binding->linker, step, arena, &formula->program), formula->def));

	const char **names = sm_arena_alloc(arena, (formula->program.input_count + 1) * sizeof(*names));
	SM_TRY_ALLOC(names);
	for (size_t i = 0; i < formula->program.input_count; i++)
		names[i] = (const char *)(uintptr_t)sm_map_get(&binding->input_names, formula->program.inputs[i], 0);
	formula->input_names = names;
	formula->whole_run = binding->whole_run;
	return NULL;
}

/* In a threshold, what cannot be had is NaN, and `&` or `|` may still reach a verdict. */
static struct sm_error *bind_threshold(struct binding *binding, uint32_t value, struct sm_formula *formula)
{
	struct sm_formula *threshold = sm_arena_alloc(&binding->binder->catalog->arena, sizeof(*threshold));
	struct sm_metric_def nameless = *formula->def;
	uint32_t step = 0;

	SM_TRY_ALLOC(threshold);
	*threshold = (struct sm_formula){ .def = formula->def, .name = formula->name };
	for (const struct sm_metric_def *same = sm_catalog_metric(binding->binder->catalog, nameless.name); same;
	     same = same->next)
		SM_TRY(sm_map_put(&binding->memos, (uintptr_t)same, value | MEMO_DONE));
	nameless.name = "(threshold)"; /* so that a threshold may name its own metric without making a cycle */

	SM_AUTO(sm_error) *error = link_text(binding, &nameless, nameless.threshold, &step);
	if (error)
		return sm_warn(binding->binder->warnings, "The threshold of %s is ignored: %s", formula->name,
			       sm_error_message(error));
	SM_TRY(finish(binding, step, threshold));
	formula->threshold = threshold;
	return NULL;
}

struct sm_error *sm_formula_bind(const struct sm_binder *binder, const struct sm_metric_def *metric,
				 const char *modifiers, struct sm_formula *out)
{
	SM_SCOPED(binding) binding = { .binder = binder, .modifiers = modifiers, .pmu = metric->pmu };
	struct sm_formula formula = { 0 };
	uint32_t step = 0;

	binding.linker = (struct sm_linker){ .resolve = resolve, .context = &binding };
	SM_TRY(link_alternatives(&binding, metric, &formula.def, &step));
	if (!formula.def)
		return report_missing(&binding, metric);
	formula.name =
		sm_arena_printf(&binder->catalog->arena, "%s%s%s", metric->name, *modifiers ? ":" : "", modifiers);
	SM_TRY_ALLOC(formula.name);
	SM_TRY(finish(&binding, step, &formula));
	if (formula.def->threshold)
		SM_TRY(bind_threshold(&binding, step, &formula));
	*out = formula;
	return NULL;
}
