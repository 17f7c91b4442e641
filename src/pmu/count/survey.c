#include "pmu/count/survey.h"

#include <errno.h>
#include <math.h>

#include "base/text.h"
#include "pmu/access.h"
#include "pmu/catalog/spelling.h"
#include "pmu/count/pool.h"

struct surveyor {
	struct sm_host *host;
	const struct sm_survey_opts *opts;
	struct sm_survey *survey;
	struct sm_plan_opts for_process, for_system;
	struct sm_pool process, system;
	bool may_count_cpus;
	struct sm_intern names; /* operand ids when every name is taken to exist */
};

static void surveyor_clear(struct surveyor *surveyor)
{
	sm_pool_clear(&surveyor->process);
	sm_pool_clear(&surveyor->system);
	sm_intern_clear(&surveyor->names);
}

/* Consumes @error, and keeps its first line as *@obstacle. Only a lack of memory is returned. */
static struct sm_error *note_obstacle(struct surveyor *surveyor, struct sm_error *error, const char **obstacle)
{
	SM_AUTO(sm_error) *cause = error;

	*obstacle = NULL;
	if (!cause || sm_error_kind(cause) == SM_ERROR_MEMORY)
		return SM_TAKE(cause);

	const char *message = sm_error_message(cause);
	SM_TRY_ALLOC(*obstacle = sm_arena_copy(&surveyor->host->catalog->arena, message, strcspn(message, "\n")));
	return NULL;
}

static struct sm_error *explain_denial(const struct sm_host *host, const char *name, int pid)
{
	return sm_event_explain(host->pmus, &(struct sm_event_spec){ .name = name }, pid, EACCES);
}

/* The kernel lets anyone open context-switches and the like for user space only, where they never happen. */
static struct sm_error *find_countable(void *context, const char *name, const char *pmu, struct sm_operand *operand)
{
	const struct sm_pool *pool = context;

	SM_TRY(sm_pool_find(context, name, pmu, operand));

	sm_event_set input = sm_pool_operand(pool, operand->id);
	for (size_t i = 0; i < input.count && !pool->may_count_kernel; i++) {
		const struct sm_event_spec *spec = &pool->events.specs.items[input.items[i]];

		if (sm_event_is_in_kernel(&spec->attr)) {
			SM_AUTO(sm_error) *denial = explain_denial(pool->host, spec->name, 0);

			/* Formulas treat an event as missing only for SM_ERROR_NOT_FOUND. */
			return sm_error_new(SM_ERROR_NOT_FOUND, "%s", sm_error_message(denial));
		}
	}
	return NULL;
}

/* Judges a tracepoint by privilege alone, as closing an opened one takes the kernel tens of milliseconds. */
static struct sm_error *check_tracepoint(const struct surveyor *surveyor, const char *name)
{
	return surveyor->process.may_count_kernel ? NULL : explain_denial(surveyor->host, name, 0);
}

static struct sm_error *add_event(struct surveyor *surveyor, struct sm_surveyed_event event)
{
	const char *const texts[] = { event.kind, event.description, event.alias ?: "", event.pmu ?: "", NULL };
	const char *core = event.pmu && sm_is_core_pmu(event.pmu) ? event.pmu : NULL;
	struct sm_operand operand;

	if (!surveyor->opts->wanted(surveyor->opts->context, event.name, texts))
		return NULL;
	SM_TRY(note_obstacle(surveyor,
			     !strcmp(event.kind, "tracepoint")
				     ? check_tracepoint(surveyor, event.name)
				     : find_countable(&surveyor->system, event.name, core, &operand),
			     &event.obstacle));
	return sm_vec_push(&surveyor->survey->events, event);
}

static bool is_hidden(struct sm_catalog *catalog, const struct sm_event_def *event)
{
	const struct sm_event_def *first = NULL;

	sm_error_free(sm_catalog_event(catalog, event->name, &first)); /* all is loaded */
	while (first && !sm_same_pmu(first->pmu, event->pmu))
		first = first->next;
	return first != event;
}

static struct sm_error *survey_events(struct surveyor *surveyor)
{
	struct sm_catalog *catalog = surveyor->host->catalog;

	SM_TRY(sm_events_known(surveyor->host->pmus, surveyor->opts->tracepoints, &surveyor->survey->known));
	sm_vec_each (known, &surveyor->survey->known.list) {
		bool has_terms = !strcmp(known->kind, "pmu");

		SM_TRY(add_event(surveyor,
				 (struct sm_surveyed_event){ .name = known->name,
							     .description = has_terms ? "" : known->description,
							     .alias = known->alias,
							     .kind = known->kind,
							     .encoding = has_terms ? known->description : NULL }));
	}
	sm_vec_each (event, &catalog->events)
		if (!is_hidden(catalog, *event))
			SM_TRY(add_event(surveyor, (struct sm_surveyed_event){ .name = (*event)->name,
									       .description = (*event)->description,
									       .pmu = (*event)->pmu,
									       .kind = "vendor",
									       .encoding = (*event)->terms }));
	return NULL;
}

static struct sm_error *find_any(void *context, const char *name, const char *pmu, struct sm_operand *operand)
{
	(void)pmu;
	operand->sources = 1;
	return sm_intern(&((struct surveyor *)context)->names, name, strlen(name), &operand->id);
}

static double find_any_literal(void *context, enum sm_literal literal)
{
	const struct sm_binder *binder = &((struct surveyor *)context)->process.binder;
	double value = binder->literal(binder->context, literal);

	return isnan(value) ? 1 : value;
}

/* Finds the encoding of a formula's event, from the catalogue first, so that any machine can check vendor files. */
static struct sm_error *encode_input(struct surveyor *surveyor, const char *pmu, struct sm_surveyed_input *input)
{
	struct sm_catalog *catalog = surveyor->host->catalog;
	struct sm_spelling spelling;
	const struct sm_event_def *event;

	SM_TRY(sm_spelling_of_name(catalog, input->name, pmu, &spelling));
	SM_TRY(sm_catalog_event(catalog, spelling.written, &event));
	while (event && pmu && event->pmu && sm_is_core_pmu(event->pmu) && !sm_same_pmu(event->pmu, pmu))
		event = event->next;
	if (event) {
		SM_TRY_ALLOC(input->encoding =
				     sm_arena_printf(&catalog->arena, "%s/%s%s%s/", event->pmu ?: "cpu", event->terms,
						     *spelling.terms ? "," : "", spelling.terms));
		return NULL;
	}

	char *text = sm_event_text_of(&catalog->arena, input->name);
	SM_TRY_ALLOC(text);

	/* Raw terms need no definition, and the kernel of any such CPU has the topdown-* events. */
	SM_SCOPED(sm_event_list) parsed = { 0 };
	SM_AUTO(sm_error) *error = sm_events_parse(surveyor->host->pmus, &surveyor->host->resolver, text, &parsed);
	if (!error || !*spelling.base || sm_starts_with(spelling.base, "topdown-") || !strcmp(spelling.base, "slots"))
		input->encoding = text;
	return NULL;
}

static struct sm_error *list_inputs(struct surveyor *surveyor, struct sm_surveyed_metric *metric,
				    const struct sm_formula *formula)
{
	size_t count = formula->program.input_count;
	struct sm_surveyed_input *inputs =
		sm_arena_alloc(&surveyor->host->catalog->arena, (count + 1) * sizeof(*inputs));

	SM_TRY_ALLOC(inputs);
	for (size_t i = 0; i < count; i++) {
		inputs[i].name = formula->input_names[i];
		SM_TRY(encode_input(surveyor, formula->def->pmu, &inputs[i]));
	}
	metric->def = formula->def;
	metric->inputs = inputs;
	metric->input_count = count;
	return NULL;
}

static struct sm_error *add_metric(struct surveyor *surveyor, const struct sm_metric_def *def)
{
	const struct sm_binder as_written = { .catalog = surveyor->host->catalog,
					      .find = find_any,
					      .literal = find_any_literal,
					      .context = surveyor,
					      .warnings = &surveyor->survey->warnings };
	struct sm_surveyed_metric metric = { .def = def };
	struct sm_formula formula = { 0 };
	const char *obstacle;

	SM_TRY(note_obstacle(surveyor, sm_formula_bind(&surveyor->process.binder, def, "", &formula), &obstacle));
	if (obstacle) {
		SM_TRY(note_obstacle(surveyor, sm_formula_bind(&surveyor->system.binder, def, "", &formula),
				     &metric.obstacle));
		metric.needs_system_wide = !metric.obstacle;
	}
	if (metric.needs_system_wide && !surveyor->may_count_cpus)
		SM_TRY(note_obstacle(surveyor, explain_denial(surveyor->host, def->name, -1), &metric.obstacle));
	else if (metric.obstacle)
		SM_TRY(note_obstacle(surveyor, sm_formula_bind(&as_written, def, "", &formula), &obstacle));
	if (formula.def)
		SM_TRY(list_inputs(surveyor, &metric, &formula));
	return sm_vec_push(&surveyor->survey->metrics, metric);
}

static bool may_count_cpus(const struct sm_kernel *kernel)
{
	struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1 };
	int result = sm_attr_probe_on(kernel, clock, -1, 0);

	return result != -EACCES && result != -EPERM;
}

struct sm_error *sm_survey_take(struct sm_host *host, const struct sm_survey_opts *opts, struct sm_survey *survey)
{
	SM_SCOPED(surveyor) surveyor = {
		.host = host, .opts = opts, .survey = survey, .for_system = { .system_wide = true }
	};
	struct sm_catalog *catalog = host->catalog;

	sm_pool_init(&surveyor.process, host, &surveyor.for_process, &survey->warnings);
	sm_pool_init(&surveyor.system, host, &surveyor.for_system, &survey->warnings);
	surveyor.process.binder.find = surveyor.system.binder.find = find_countable;
	surveyor.may_count_cpus = may_count_cpus(host->pmus->kernel);
	SM_TRY(sm_catalog_load(catalog, SM_CATALOG_METRICS | SM_CATALOG_EVENTS));
	if (opts->events)
		SM_TRY(survey_events(&surveyor));
	for (size_t i = 0; opts->metrics && i < catalog->metrics.count; i++) {
		const struct sm_metric_def *def = catalog->metrics.items[i];
		const char *const texts[] = { def->groups, def->description, NULL };

		if (sm_catalog_leads(catalog, def) && opts->wanted(opts->context, def->name, texts))
			SM_TRY(add_metric(&surveyor, def));
	}
	sm_vec_each (note, &catalog->notes.texts)
		SM_TRY(sm_warn(&survey->warnings, "%s", *note));
	return NULL;
}

void sm_survey_clear(struct sm_survey *survey)
{
	sm_vec_clear(&survey->events);
	sm_vec_clear(&survey->metrics);
	sm_known_events_clear(&survey->known);
	sm_warnings_clear(&survey->warnings);
}
