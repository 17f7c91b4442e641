#include "pmu/count/plan.h"

#include "pmu/count/groups.h"

struct planner {
	struct sm_pool pool;
	struct sm_groups groups;
	sm_formulas formulas;
	SM_VEC(uint32_t) starts; /* of each group, in the plan's events */
};

static void planner_clear(struct planner *planner)
{
	sm_groups_clear(&planner->groups);
	sm_pool_clear(&planner->pool);
	sm_vec_clear(&planner->formulas);
	sm_vec_clear(&planner->starts);
}

static bool is_unseen(const struct perf_event_attr *attr)
{
	return attr->exclude_kernel && sm_event_is_in_kernel(attr);
}

static struct sm_error *ask_for_usual(struct sm_pool *pool)
{
	static const char *const hardware[] = { "cycles", "instructions", "branches", "branch-misses" };

	SM_TRY(sm_pool_ask(pool, pool->opts->system_wide ? "cpu-clock" : "task-clock", true));
	if (pool->may_count_kernel)
		SM_TRY(sm_pool_ask(pool, "context-switches,cpu-migrations", true));
	SM_TRY(sm_pool_ask(pool, "page-faults", true));
	for (size_t i = 0; pool->host->pmus->core_count && i < SM_COUNT(hardware); i++)
		sm_error_free(sm_pool_ask(pool, hardware[i], true));
	return NULL;
}

static struct sm_error *ask_for_details(struct sm_pool *pool, struct sm_warnings *warnings)
{
	static const char *const caches[] = { "L1-dcache-loads", "L1-dcache-load-misses", "LLC-loads",
					      "LLC-load-misses" };

	for (size_t i = 0; i < SM_COUNT(caches); i++) {
		SM_AUTO(sm_error) *error = sm_pool_ask(pool, caches[i], true);

		if (error)
			SM_TRY(sm_warn(warnings, "-d leaves out the cache events that this machine cannot count."));
	}
	return NULL;
}

static struct sm_error *bind_default_metrics(struct planner *planner)
{
	static const char *const modifiers[] = { "", "u", "k" };
	struct sm_pool *pool = &planner->pool;
	const struct sm_catalog *catalog = pool->host->catalog;

	for (size_t i = 0; i < catalog->metrics.count; i++) {
		const struct sm_metric_def *def = catalog->metrics.items[i];
		size_t before = planner->formulas.count;

		for (size_t m = 0;
		     m < SM_COUNT(modifiers) && def->shown == SM_SHOWN_BY_DEFAULT && sm_catalog_leads(catalog, def);
		     m++) {
			struct sm_formula formula;
			SM_AUTO(sm_error) *error = sm_formula_bind(&pool->binder, def, modifiers[m], &formula);

			if (!error)
				SM_TRY(sm_vec_push(&planner->formulas, formula));
		}
		if (planner->formulas.count == before + 1)
			planner->formulas.items[before].name = def->name;
	}
	return NULL;
}

/* Adds the default metrics that the chosen events allow, with no further counter and no vendor file read. */
static struct sm_error *add_default_metrics(struct planner *planner)
{
	struct sm_pool *pool = &planner->pool;
	struct sm_operand duration;

	SM_TRY(sm_pool_find(pool, "duration_time", NULL, &duration));
	pool->closed = pool->host->catalog->closed = true;

	struct sm_error *error = bind_default_metrics(planner);
	pool->closed = pool->host->catalog->closed = false;
	SM_TRY(error);
	sm_vec_each (formula, &planner->formulas)
		SM_TRY(sm_groups_add_formula(&planner->groups, formula, false));
	return NULL;
}

static bool may_group(const struct sm_pool *pool, const struct sm_formula *formula)
{
	const struct sm_host *host = pool->host;

	if (formula->ungrouped || formula->def->grouping == SM_GROUP_NEVER)
		return false;
	if (formula->def->grouping == SM_GROUP_UNLESS_WATCHDOG)
		return !sm_watchdog_is_on(host->pmus->kernel);
	return formula->def->grouping != SM_GROUP_UNLESS_SMT || sm_host_literal(host, SM_LITERAL_SMT_ON) == 0;
}

/* Large metrics go first, as smaller ones often fit inside their groups. */
static struct sm_error *group_formulas(struct planner *planner)
{
	size_t most = 0;

	sm_vec_each (formula, &planner->formulas)
		most = SM_MAX(most, formula->program.input_count);
	for (size_t size = most; size > 0; size--)
		sm_vec_each (formula, &planner->formulas)
			if (formula->program.input_count == size && may_group(&planner->pool, formula))
				SM_TRY(sm_groups_add_formula(&planner->groups, formula, true));
	sm_vec_each (formula, &planner->formulas)
		SM_TRY(sm_groups_add_formula(&planner->groups, formula, false));
	sm_vec_each (formula, &planner->formulas)
		if (formula->threshold && planner->pool.opts->thresholds)
			SM_TRY(sm_groups_add_formula(&planner->groups, formula->threshold, false));
	return NULL;
}

/* An event that the user gave alone needs no counter of its own once a metric's group has it. */
static void drop_covered(struct sm_groups *groups)
{
	sm_vec_each (lone, &groups->list)
		sm_vec_each (other, &groups->list)
			if (lone->events.count == 1 && other->events.count > 1 &&
			    sm_event_set_find(&other->events, lone->events.items[0]) != SM_NONE)
				lone->events.count = 0;
}

static struct sm_error *add_event(const struct sm_pool *pool, struct sm_plan *plan, uint32_t event, uint32_t leader)
{
	struct sm_event_spec spec = pool->events.specs.items[event];

	spec.leader = leader;
	spec.source = event;
	if (!pool->may_count_kernel && !spec.levels_given && !spec.tool)
		SM_TRY(sm_event_restrict_to_user(&plan->events, &spec));
	if (is_unseen(&spec.attr))
		SM_TRY(sm_warn(&plan->warnings,
			       "%s stays 0 and its metrics are unknown, as it happens in the kernel. Counting there "
			       "needs no u "
			       "modifier, and root or kernel.perf_event_paranoid of 1 or less.",
			       spec.name));
	plan->reads_often |= sm_event_needs_slots(&spec);
	return sm_vec_push(&plan->events.specs, spec);
}

static uint32_t place_of(const struct planner *planner, const struct sm_formula *formula, uint32_t event)
{
	uint32_t group = sm_groups_find(&planner->groups, formula, event);

	if (group == SM_NONE)
		return SM_NONE;
	return planner->starts.items[group] + sm_event_set_find(&planner->groups.list.items[group].events, event);
}

static struct sm_error *lay_out_events(struct planner *planner, struct sm_plan *plan)
{
	sm_vec_each (group, &planner->groups.list) {
		uint32_t leader = (uint32_t)plan->events.specs.count;

		SM_TRY(sm_vec_push(&planner->starts, leader));
		sm_vec_each (event, &group->events)
			SM_TRY(add_event(&planner->pool, plan, *event, leader));
	}
	for (uint32_t event = 0; event < planner->pool.events.specs.count; event++) {
		uint32_t place = place_of(planner, NULL, event);

		if (place != SM_NONE && (event < planner->pool.asked || !plan->events.specs.items[place].tool))
			SM_TRY(sm_vec_push(&plan->shown, place));
	}
	return NULL;
}

/* *@complete turns false if an event is not counted, which only a threshold's can be. */
static struct sm_error *lay_out_metric(const struct planner *planner, const struct sm_plan *plan,
				       const struct sm_formula *formula, struct sm_plan_metric *metric, bool *complete)
{
	struct sm_arena *arena = &planner->pool.host->catalog->arena;
	struct sm_plan_input *inputs = sm_arena_alloc(arena, (formula->program.input_count + 1) * sizeof(*inputs));

	SM_TRY_ALLOC(inputs);
	*metric = (struct sm_plan_metric){ .formula = *formula, .inputs = inputs };
	for (size_t i = 0; i < formula->program.input_count; i++) {
		sm_event_set operand = sm_pool_operand(&planner->pool, formula->program.inputs[i]);
		uint32_t *events = sm_arena_alloc(arena, operand.count * sizeof(*events));

		SM_TRY_ALLOC(events);
		inputs[i] = (struct sm_plan_input){ .events = events, .event_count = operand.count };
		for (size_t j = 0; j < operand.count; j++) {
			events[j] = place_of(planner, formula, operand.items[j]);
			*complete &= events[j] != SM_NONE;
			inputs[i].is_unseen |=
				events[j] != SM_NONE && is_unseen(&plan->events.specs.items[events[j]].attr);
		}
	}
	return NULL;
}

static struct sm_error *lay_out_metrics(const struct planner *planner, struct sm_plan *plan)
{
	struct sm_arena *arena = &planner->pool.host->catalog->arena;

	sm_vec_each (formula, &planner->formulas) {
		struct sm_plan_metric metric, *threshold = sm_arena_alloc(arena, sizeof(*threshold));
		bool complete = true;

		SM_TRY_ALLOC(threshold);
		SM_TRY(lay_out_metric(planner, plan, formula, &metric, &complete));
		if (formula->threshold) {
			SM_TRY(lay_out_metric(planner, plan, formula->threshold, threshold, &complete));
			metric.threshold = complete ? threshold : NULL;
		}
		SM_TRY(sm_vec_push(&plan->metrics, metric));
	}
	return NULL;
}

static struct sm_error *choose(struct planner *planner)
{
	struct sm_pool *pool = &planner->pool;
	const struct sm_plan_opts *opts = pool->opts;

	if (opts->pmu && !sm_host_core(pool->host, opts->pmu))
		return sm_error_new(SM_ERROR_NOT_FOUND, "this machine has no PMU '%s'", opts->pmu);
	sm_vec_each (text, &opts->events)
		SM_TRY(sm_pool_ask(pool, *text, true));
	return sm_formulas_select(&pool->binder, &opts->definitions, &opts->selected, &planner->formulas);
}

/* Only a group that the user made can be too large. The kernel may well accept it, and then never run it. */
static struct sm_error *check_asked_groups(const struct planner *planner, const struct sm_plan *plan)
{
	const struct sm_pmus *pmus = plan->host->pmus;

	for (size_t i = 0; i < planner->groups.list.count; i++) {
		const struct sm_group *group = &planner->groups.list.items[i];
		const struct sm_event_spec *specs = plan->events.specs.items + planner->starts.items[i];
		bool uses_core = false;

		for (size_t member = 0; member < group->events.count; member++)
			uses_core |= specs[member].pmu && specs[member].pmu->is_core;
		if (group->may_grow || group->events.count < 2 || !uses_core)
			continue;

		struct sm_group_trial trial = sm_group_try(pmus, specs, group->events.count, false);
		if (trial.fit > SM_GROUP_REFUSED)
			return sm_group_explain(pmus, specs, trial,
						"without braces, or with :W after them, events take turns");
	}
	return NULL;
}

struct sm_error *sm_plan_new(struct sm_host *host, const struct sm_plan_opts *opts, struct sm_plan **out)
{
	SM_AUTO(sm_plan) *plan = calloc(1, sizeof(*plan));
	SM_SCOPED(planner) planner = { .groups.pool = &planner.pool };

	SM_TRY_ALLOC(plan);
	plan->host = host;
	sm_pool_init(&planner.pool, host, opts, &plan->warnings);
	SM_TRY(choose(&planner));
	if (!planner.pool.asked && !planner.formulas.count)
		SM_TRY(ask_for_usual(&planner.pool));
	if (opts->detailed)
		SM_TRY(ask_for_details(&planner.pool, &plan->warnings));
	SM_TRY(sm_groups_add_asked(&planner.groups));
	SM_TRY(group_formulas(&planner));
	if (!planner.formulas.count && opts->default_metrics)
		SM_TRY(add_default_metrics(&planner));
	drop_covered(&planner.groups);

	/* The plan keeps the events' names. */
	plan->events.arena = planner.pool.events.arena;
	planner.pool.events.arena = (struct sm_arena){ 0 };
	SM_TRY(lay_out_events(&planner, plan));
	SM_TRY(check_asked_groups(&planner, plan));
	SM_TRY(lay_out_metrics(&planner, plan));
	*out = SM_TAKE(plan);
	return NULL;
}

void sm_plan_free(struct sm_plan *plan)
{
	if (!plan)
		return;
	sm_event_list_clear(&plan->events);
	sm_vec_clear(&plan->shown);
	sm_vec_clear(&plan->metrics);
	sm_warnings_clear(&plan->warnings);
	free(plan);
}
