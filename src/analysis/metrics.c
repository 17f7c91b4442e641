#include "analysis/metrics.h"

#include <math.h>

#include "base/text.h"
#include "pmu/catalog/formula.h"

struct profile_binder {
	struct sm_profile *profile;
	struct sm_binder binder;
	struct sm_matcher matcher;
	struct sm_intern sets; /* an operand's id is that of its array of events */
	sm_formulas formulas;
};

static void profile_binder_clear(struct profile_binder *state)
{
	sm_matcher_clear(&state->matcher);
	sm_intern_clear(&state->sets);
	sm_vec_clear(&state->formulas);
}

static struct sm_error *find_operand(void *context, const char *name, const char *pmu, struct sm_operand *operand)
{
	struct profile_binder *state = context;
	uint32_t found[SM_MAX_EVENTS];
	size_t count = 0;

	if (!strcasecmp(name, "duration_time")) {
		if (!sm_profile_duration(state->profile))
			return sm_error_new(SM_ERROR_NOT_FOUND, "duration_time needs one profile that has times; a "
								"comparison shows it as an event of its own");
		*operand = (struct sm_operand){ SM_NONE, (double)sm_profile_duration(state->profile) / 1e9, 1 };
		return NULL;
	}
	SM_TRY(sm_matcher_find(&state->matcher, name, pmu, found, &count));
	operand->sources = (unsigned)count;
	return sm_intern(&state->sets, found, count * sizeof(uint32_t), &operand->id);
}

static void advise(void *context, struct sm_buf *out)
{
	sm_matcher_list(&((struct profile_binder *)context)->matcher, out);
}

static double known(double value)
{
	return value > 0 ? value : NAN;
}

static double find_literal(void *context, enum sm_literal literal)
{
	const struct sm_origin *origin = &((struct profile_binder *)context)->profile->origin;
	const double values[SM_LITERAL_COUNT] = {
		[SM_LITERAL_SMT_ON] =
			origin->cores && origin->cpus_online ? (double)(origin->cpus_online > origin->cores) : NAN,
		[SM_LITERAL_TSC_HZ] = known((double)origin->tsc_hz),
		[SM_LITERAL_CPUS] = known(origin->cpus),
		[SM_LITERAL_CPUS_ONLINE] = known(origin->cpus_online),
		[SM_LITERAL_CORES] = known(origin->cores),
		[SM_LITERAL_DIES] = known(origin->dies),
		[SM_LITERAL_PACKAGES] = known(origin->packages),
		[SM_LITERAL_HAS_PMEM] = NAN,
		[SM_LITERAL_SLOTS] = known(origin->slots),
		[SM_LITERAL_CORE_WIDE] = origin->system_wide,
		[SM_LITERAL_TARGET_CPU] = origin->system_wide,
	};

	return values[literal];
}

/* Events of the main cores need not say so in their names. */
static bool has_core_type(void *context, const char *pmu)
{
	bool found = !strcmp(pmu, "cpu_core");

	sm_vec_each (event, &((struct profile_binder *)context)->profile->events)
		found |= sm_starts_with(event->name, pmu);
	return found;
}

static struct sm_metric_input input_of(const struct profile_binder *state, const struct sm_formula *formula, size_t at)
{
	const struct sm_interned *set = &state->sets.entries.items[formula->program.inputs[at]];

	return (struct sm_metric_input){ formula->input_names[at], (const uint32_t *)set->bytes,
					 set->size / sizeof(uint32_t) };
}

static const struct sm_spelling *spelling_of(const struct profile_binder *state, uint32_t event)
{
	return &state->matcher.spellings.items[event];
}

/* Finds two inputs that count different privilege levels, where the formula's own names do not show that. */
static bool mixes_modes(const struct profile_binder *state, const struct sm_formula *formula, uint32_t events[2])
{
	for (size_t i = 0; i < formula->program.input_count; i++) {
		struct sm_metric_input input = input_of(state, formula, i);
		unsigned modes = spelling_of(state, input.events[0])->modes;

		if (modes == SM_MODE_BOTH || sm_ends_with(input.name, "u") || sm_ends_with(input.name, ":k") ||
		    sm_ends_with(input.name, "@k"))
			continue;
		for (size_t j = 0; j < formula->program.input_count; j++) {
			events[0] = input.events[0];
			events[1] = input_of(state, formula, j).events[0];
			if (spelling_of(state, events[1])->modes != modes)
				return true;
		}
	}
	return false;
}

static struct sm_error *warn_of_modes(struct profile_binder *state, const struct sm_formula *formula)
{
	static const char *const words[] = { "nothing", "user mode only", "kernel mode only", "user and kernel mode" };
	const struct sm_event *stored = state->profile->events.items;
	uint32_t events[2];

	if (!mixes_modes(state, formula, events))
		return NULL;
	return sm_warn(&state->profile->warnings,
		       "%s mixes %s, which counts %s, with %s, which counts %s. Record both with the same modifier.",
		       formula->name, stored[events[0]].name, words[spelling_of(state, events[0])->modes],
		       stored[events[1]].name, words[spelling_of(state, events[1])->modes]);
}

/* Whether the input is whatever core types the recording has, rather than one that the formula names. */
static bool spans_core_types(const struct profile_binder *state, const struct sm_metric_input *input)
{
	const char *pmu = spelling_of(state, input->events[0])->pmu;

	return sm_is_core_pmu(pmu) && strcmp(pmu, "cpu") != 0 && !sm_starts_with(input->name, pmu);
}

static bool all_inputs_have(const struct profile_binder *state, const struct sm_formula *formula, const char *pmu)
{
	for (size_t i = 0; i < formula->program.input_count; i++) {
		struct sm_metric_input input = input_of(state, formula, i);
		bool has = !spans_core_types(state, &input);

		for (size_t j = 0; j < input.event_count; j++)
			has |= !strcmp(spelling_of(state, input.events[j])->pmu, pmu);
		if (!has)
			return false;
	}
	return true;
}

/* Copies an input, keeping only the core types that the formula's other inputs have too. */
static struct sm_error *settle_input(struct profile_binder *state, const struct sm_formula *formula, size_t at,
				     struct sm_metric_input *out)
{
	struct sm_metric_input input = input_of(state, formula, at);
	uint32_t *events = sm_arena_alloc(&state->binder.catalog->arena, input.event_count * sizeof(*events));

	SM_TRY_ALLOC(events);
	*out = (struct sm_metric_input){ .name = input.name, .events = events };
	for (size_t i = 0; i < input.event_count; i++) {
		const char *pmu = spelling_of(state, input.events[i])->pmu;

		if (!spans_core_types(state, &input) || all_inputs_have(state, formula, pmu))
			events[out->event_count++] = input.events[i];
		else
			SM_TRY(sm_warn(&state->profile->warnings,
				       "%s leaves out %s, as its other events were not recorded on %s.", formula->name,
				       state->profile->events.items[input.events[i]].name, pmu));
	}
	if (!out->event_count)
		return sm_error_new(SM_ERROR_NOT_FOUND,
				    "metric '%s': its events were recorded on different core types: %s only on %s",
				    formula->name, input.name, spelling_of(state, input.events[0])->pmu);
	return NULL;
}

static enum sm_better guess_better(const struct profile_binder *state, const struct sm_metric *metric)
{
	static const char times[] = "cycles;ref-cycles;cpu-clock;task-clock;wall-time";

	if (metric->numerator == SM_NONE)
		return SM_BETTER_UNKNOWN;

	const char *above = spelling_of(state, metric->inputs[metric->numerator].events[0])->base;
	const char *below = spelling_of(state, metric->inputs[metric->denominator].events[0])->base;
	if (strstr(above, "miss") || strstr(above, "fault") || strstr(above, "stall") ||
	    sm_groups_contain("context-switches;cpu-migrations", above))
		return SM_BETTER_LOWER;
	if (!strcmp(above, "instructions") && sm_groups_contain(times, below))
		return SM_BETTER_HIGHER;
	return sm_groups_contain(times, above) && !strcmp(below, "instructions") ? SM_BETTER_LOWER : SM_BETTER_UNKNOWN;
}

static struct sm_error *make_metric(struct profile_binder *state, const struct sm_formula *formula,
				    struct sm_metric *metric)
{
	struct sm_arena *arena = &state->binder.catalog->arena;
	const struct sm_metric_def *def = formula->def;
	struct sm_program *program = sm_arena_alloc(arena, sizeof(*program));
	struct sm_metric_input *inputs = sm_arena_alloc(arena, (formula->program.input_count + 1) * sizeof(*inputs));

	SM_TRY_ALLOC(program && inputs);
	*program = formula->program;
	*metric = (struct sm_metric){
		.name = formula->name,
		.base_name = def->name,
		.pmu = def->pmu,
		.expr = def->expr,
		.description = def->description,
		.scale = def->scale,
		.unit = def->unit,
		.inputs = inputs,
		.input_count = program->input_count,
		.numerator = SM_NONE,
		.denominator = SM_NONE,
		.whole_run_only = formula->whole_run,
		.verdict = def->verdict ?: "past its threshold",
		.program = program,
	};
	for (size_t i = 0; i < program->input_count; i++)
		SM_TRY(settle_input(state, formula, i, &inputs[i]));
	sm_program_is_ratio(program, &metric->numerator, &metric->denominator);
	metric->better = def->better ?: guess_better(state, metric);
	if (!formula->threshold)
		return NULL;

	struct sm_metric *threshold = sm_arena_alloc(arena, sizeof(*threshold));
	SM_TRY_ALLOC(threshold);
	SM_TRY(make_metric(state, formula->threshold, threshold));
	threshold->expr = def->threshold;
	metric->threshold = threshold;
	return NULL;
}

/* Unasked, a metric must say something about call paths, and must not take a count of samples for a time. */
static bool suits_default(const struct profile_binder *state, const struct sm_formula *formula)
{
	for (size_t i = 0; i < formula->program.input_count; i++) {
		uint32_t event = input_of(state, formula, i).events[0];

		if (state->profile->events.items[event].period_missing &&
		    sm_ends_with(spelling_of(state, event)->base, "-clock"))
			return false;
	}
	return formula->program.input_count && !formula->whole_run;
}

/* Adds the metric once for each privilege level that all its events were recorded at. */
static struct sm_error *add_by_mode(struct profile_binder *state, const struct sm_metric_def *def)
{
	static const char *const modifiers[] = { "u", "k" };

	for (size_t i = 0; i < SM_COUNT(modifiers); i++) {
		struct sm_formula formula;
		SM_AUTO(sm_error) *error = sm_formula_bind(&state->binder, def, modifiers[i], &formula);

		if (!error && suits_default(state, &formula))
			SM_TRY(sm_vec_push(&state->formulas, formula));
	}
	return NULL;
}

static struct sm_error *add_default(struct profile_binder *state, const struct sm_metric_def *def)
{
	struct sm_formula formula;
	SM_AUTO(sm_error) *error = sm_formula_bind(&state->binder, def, "", &formula);
	size_t before = state->formulas.count;
	uint32_t mixed[2];

	if (error && sm_error_kind(error) == SM_ERROR_NOT_FOUND)
		return NULL;
	if (error || mixes_modes(state, &formula, mixed))
		SM_TRY(add_by_mode(state, def));
	if (state->formulas.count > before)
		return NULL;
	if (error)
		return sm_warn(&state->profile->warnings, "Not shown: %s\nDefine it with -m.", sm_error_message(error));
	return suits_default(state, &formula) ? sm_vec_push(&state->formulas, formula) : NULL;
}

static struct sm_error *add_defaults(struct profile_binder *state, enum sm_shown shown)
{
	struct sm_catalog *catalog = state->binder.catalog;

	for (size_t i = 0; i < catalog->metrics.count; i++) {
		const struct sm_metric_def *def = catalog->metrics.items[i];
		bool given = def->rank <= catalog->given_paths;

		if ((given ? SM_SHOWN_BY_DEFAULT : def->shown) == shown && sm_catalog_leads(catalog, def))
			SM_TRY(add_default(state, def));
	}
	return NULL;
}

static struct sm_error *choose(struct profile_binder *state, const struct sm_metric_opts *opts)
{
	if (opts->paths.count)
		SM_TRY(sm_catalog_load(state->binder.catalog, SM_CATALOG_METRICS));
	SM_TRY(sm_formulas_select(&state->binder, &opts->definitions, &opts->selected, &state->formulas));
	state->binder.catalog->closed = !opts->paths.count;
	if (!state->formulas.count)
		SM_TRY(add_defaults(state, SM_SHOWN_BY_DEFAULT));
	return state->formulas.count ? NULL : add_defaults(state, SM_SHOWN_IF_NO_OTHER);
}

static struct sm_error *tell_core_types_apart(const sm_formulas *formulas, const struct sm_formula *formula,
					      struct sm_arena *arena, struct sm_metric *metric)
{
	sm_vec_each (other, formulas)
		if (metric->pmu && other != formula && !strcmp(other->name, formula->name))
			SM_TRY_ALLOC(metric->name = sm_arena_printf(arena, "%s.%s", formula->name, metric->pmu));
	return NULL;
}

/* The periods that elapsed would not help: they move as many events across each edge of a phase, the other way. */
static struct sm_error *warn_of_frequency_mode(struct sm_profile *profile, const struct sm_metrics *metrics)
{
	sm_vec_each (metric, &metrics->list)
		for (size_t i = 0; i < metric->input_count && metric->input_count > 1; i++)
			if (profile->events.items[metric->inputs[i].events[0]].follows_phases)
				return sm_warn(
					&profile->warnings,
					"The kernel's frequency mode fitted each period to the code that ran before "
					"it, "
					"so ratios of short phases can be off by more than their intervals show. "
					"Totals are right. Record with 'stackmeter record', or with fixed periods "
					"(-c).");
	return NULL;
}

struct sm_error *sm_metrics_bind(struct sm_profile *profile, const struct sm_metric_opts *opts, struct sm_metrics **out)
{
	SM_AUTO(sm_metrics) *metrics = calloc(1, sizeof(*metrics));
	SM_TRY_ALLOC(metrics);
	SM_TRY(sm_catalog_new(profile->origin.cpuid, &opts->paths, &metrics->catalog));

	SM_SCOPED(profile_binder) state = {
		.profile = profile,
		.matcher = sm_matcher_of(profile, metrics->catalog),
		.binder = { .catalog = metrics->catalog,
			    .sampling = true,
			    .find = find_operand,
			    .literal = find_literal,
			    .has_core_type = has_core_type,
			    .advise = advise,
			    .context = &state,
			    .warnings = &profile->warnings },
	};
	if (!opts->no_defaults || opts->definitions.count || opts->selected.count)
		SM_TRY(choose(&state, opts));
	sm_vec_each (formula, &state.formulas) {
		struct sm_metric metric = { 0 };
		SM_AUTO(sm_error) *error = make_metric(&state, formula, &metric);

		if (error && !opts->definitions.count && !opts->selected.count &&
		    sm_error_kind(error) == SM_ERROR_NOT_FOUND)
			continue;
		SM_TRY(SM_TAKE(error));
		SM_TRY(warn_of_modes(&state, formula));
		SM_TRY(tell_core_types_apart(&state.formulas, formula, &metrics->catalog->arena, &metric));
		SM_TRY(sm_vec_push(&metrics->list, metric));
	}
	SM_TRY(warn_of_frequency_mode(profile, metrics));
	*out = SM_TAKE(metrics);
	return NULL;
}

uint32_t sm_metrics_find(const struct sm_metrics *metrics, const char *name)
{
	uint32_t loose = SM_NONE;

	for (uint32_t i = 0; i < metrics->list.count; i++) {
		const struct sm_metric *metric = &metrics->list.items[i];

		if (!strcmp(metric->name, name))
			return i;
		if (loose == SM_NONE && (!strcasecmp(metric->name, name) || !strcasecmp(metric->base_name, name)))
			loose = i;
	}
	return loose;
}

void sm_metrics_free(struct sm_metrics *metrics)
{
	if (!metrics)
		return;
	sm_vec_clear(&metrics->list);
	sm_catalog_free(metrics->catalog);
	free(metrics);
}
