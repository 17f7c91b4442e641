#include "base/text.h"
#include "pmu/catalog/formula.h"

enum { MAX_NAMED_SKIPPED = 6 };

struct request {
	const char *name, *modifiers;
	size_t matched, skipped;
	struct sm_error *first_lack;
	struct sm_buf skipped_names;
};

static void request_clear(struct request *request)
{
	sm_error_free(request->first_lack);
	sm_buf_clear(&request->skipped_names);
}

static struct sm_error *with_advice(const struct sm_binder *binder, struct sm_error *error)
{
	SM_SCOPED(sm_buf) advice = { 0 };

	if (!error || sm_error_kind(error) != SM_ERROR_NOT_FOUND || !binder->advise)
		return error;

	SM_AUTO(sm_error) *cause = error;
	binder->advise(binder->context, &advice);
	return sm_error_new(SM_ERROR_NOT_FOUND, "%s\n%s", sm_error_message(cause), sm_buf_text(&advice));
}

static struct sm_error *add_once(sm_formulas *list, struct sm_formula formula)
{
	sm_vec_each (earlier, list)
		if (earlier->def == formula.def && !strcmp(earlier->name, formula.name))
			return NULL;
	return sm_vec_push(list, formula);
}

static struct sm_error *add_group_names(struct sm_catalog *catalog, const char *groups, sm_names *names)
{
	while (*groups) {
		size_t length = strcspn(groups, ";");
		const char *name = sm_arena_copy(&catalog->arena, groups, length);

		SM_TRY_ALLOC(name);
		SM_TRY(sm_vec_push(names, name));
		groups += length + strspn(groups + length, "; ");
	}
	return NULL;
}

static struct sm_error *refuse_unknown(struct sm_catalog *catalog, const char *name)
{
	SM_AUTO_FREE sm_names names = { 0 };
	SM_SCOPED(sm_buf) hint = { 0 };

	sm_vec_each (metric, &catalog->metrics) {
		SM_TRY(sm_vec_push(&names, (*metric)->name));
		SM_TRY(add_group_names(catalog, (*metric)->groups, &names));
	}
	sm_text_suggest(&hint, name, names.items, names.count);
	if (strchr(name, '='))
		sm_buf_puts(&hint, "; -m defines a metric, and -M selects one");
	sm_vec_each (note, &catalog->notes.texts)
		sm_buf_printf(&hint, "\n%s", *note);
	return sm_error_new(
		SM_ERROR_NOT_FOUND,
		"no metric or group '%s'%s\n'stackmeter list metrics' shows them; --metric-path adds a vendor's", name,
		sm_buf_text(&hint));
}

static bool is_requested(const struct request *request, const struct sm_metric_def *metric)
{
	return !strcasecmp(request->name, metric->name) || !strcasecmp(request->name, "all") ||
	       sm_groups_contain(metric->groups, request->name);
}

static struct sm_error *try_metric(const struct sm_binder *binder, struct request *request,
				   const struct sm_metric_def *metric, sm_formulas *list)
{
	struct sm_formula formula;
	SM_AUTO(sm_error) *error = sm_formula_bind(binder, metric, request->modifiers, &formula);

	request->matched++;
	if (!error) {
		formula.ungrouped = sm_groups_contain(metric->ungrouped_in, request->name);
		return add_once(list, formula);
	}
	if (sm_error_kind(error) != SM_ERROR_NOT_FOUND)
		return SM_TAKE(error);
	if (request->skipped++ < MAX_NAMED_SKIPPED)
		sm_buf_printf(&request->skipped_names, "%s%s%s%s", request->first_lack ? ", " : "", metric->name,
			      metric->pmu ? " on " : "", metric->pmu ?: "");
	if (!request->first_lack)
		request->first_lack = SM_TAKE(error);
	return NULL;
}

static struct sm_error *select_one(const struct sm_binder *binder, const char *text, sm_formulas *list)
{
	struct sm_catalog *catalog = binder->catalog;
	size_t length = strcspn(text, ":");
	SM_SCOPED(request) request = { .name = sm_arena_copy(&catalog->arena, text, length),
				       .modifiers = text + length + !!text[length] };

	SM_TRY_ALLOC(request.name);
	SM_TRY(sm_catalog_load(catalog, SM_CATALOG_METRICS));
	for (size_t i = 0; i < catalog->metrics.count; i++) {
		const struct sm_metric_def *metric = catalog->metrics.items[i];

		if (is_requested(&request, metric) && sm_catalog_leads(catalog, metric) &&
		    (!metric->pmu || binder->has_core_type(binder->context, metric->pmu)))
			SM_TRY(try_metric(binder, &request, metric, list));
	}
	if (!request.matched)
		return refuse_unknown(catalog, request.name);
	if (request.skipped == request.matched) {
		struct sm_error *error = with_advice(binder, SM_TAKE(request.first_lack));

		if (sm_catalog_metric(catalog, request.name))
			return error;
		if (!catalog->knows_topdown && !strncasecmp(request.name, "TopdownL", strlen("TopdownL")))
			return sm_error_prefix(
				error,
				"%s is not built in for this CPU (%s); --metric-path adds a vendor's, and "
				"-M frontend_cycles_idle,backend_cycles_idle is the nearest. The general form failed",
				request.name, *catalog->cpu.id ? catalog->cpu.id : "unknown");
		return sm_error_prefix(error, "%s", request.name);
	}
	if (!request.skipped)
		return NULL;
	return sm_warn(binder->warnings, "Left out of %s for lack of events: %s%s. For example, %s", request.name,
		       sm_buf_text(&request.skipped_names), request.skipped > MAX_NAMED_SKIPPED ? " and more" : "",
		       sm_error_message(request.first_lack));
}

struct sm_error *sm_formulas_select(const struct sm_binder *binder, const sm_names *definitions,
				    const sm_names *selected, sm_formulas *list)
{
	struct sm_catalog *catalog = binder->catalog;
	size_t first = catalog->metrics.count, count = definitions ? definitions->count : 0;

	for (size_t i = 0; i < count; i++)
		SM_TRY(sm_catalog_define(catalog, definitions->items[i]));
	for (size_t i = first; i < first + count; i++) {
		struct sm_formula formula;

		SM_TRY(with_advice(binder, sm_formula_bind(binder, catalog->metrics.items[i], "", &formula)));
		SM_TRY(sm_vec_push(list, formula));
	}
	for (size_t i = 0; selected && i < selected->count; i++)
		SM_TRY(select_one(binder, selected->items[i], list));
	sm_vec_each (note, &catalog->notes.texts)
		SM_TRY(sm_warn(binder->warnings, "%s", *note));
	return NULL;
}
