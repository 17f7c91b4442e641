/* The events that a recording needs for some metrics. */
#include "model/wait.h"
#include "pmu/count/groups.h"
#include "pmu/count/plan.h"

struct choice {
	struct sm_pool pool; /* first, so that the binder's context is this too */
	struct sm_groups groups;
	sm_formulas formulas;
	SM_VEC(bool) taken; /* by event: it is recorded already */
	sm_names *texts;
	bool needs_waiting;
};

static void choice_clear(struct choice *choice)
{
	sm_groups_clear(&choice->groups);
	sm_pool_clear(&choice->pool);
	sm_vec_clear(&choice->formulas);
	sm_vec_clear(&choice->taken);
}

static struct sm_error *find_event_or_waiting(void *context, const char *name, const char *pmu,
					      struct sm_operand *operand)
{
	struct choice *choice = context;

	if (!sm_is_waiting_name(name))
		return sm_pool_find(&choice->pool, name, pmu, operand);
	choice->needs_waiting = true;
	*operand = (struct sm_operand){ SM_NONE, .constant = 1, .sources = 1 };
	return NULL;
}

/* The instances of an uncore event share one text. */
static struct sm_error *add_text(const struct choice *choice, const char *text)
{
	sm_vec_each (earlier, choice->texts)
		if (!strcmp(*earlier, text))
			return NULL;
	SM_TRY_ALLOC(text = sm_arena_strdup(&choice->pool.host->catalog->arena, text));
	return sm_vec_push(choice->texts, text);
}

static struct sm_error *add_slots_group(struct choice *choice, const sm_event_set *events)
{
	const struct sm_pool *pool = &choice->pool;
	bool *taken = choice->taken.items, is_needed = false;
	SM_SCOPED(sm_buf) text = { 0 };

	sm_vec_each (event, events)
		is_needed |= !taken[*event] && sm_event_needs_slots(&pool->events.specs.items[*event]);
	if (!is_needed)
		return NULL;
	sm_vec_each (event, events) {
		if (!text.size || !taken[*event])
			sm_buf_printf(&text, "%c%s", text.size ? ',' : '{', pool->texts.items[*event]);
		taken[*event] = true;
	}
	sm_buf_putc(&text, '}');
	SM_TRY(sm_buf_check(&text));
	return add_text(choice, text.data);
}

/* As `cycles` is, for a formula that has the vendor's name for it. A second counter would only crowd the others. */
static struct sm_error *is_asked_by_another_name(const struct sm_pool *pool, uint32_t event,
						 const struct sm_spelling *spelling, bool *is_asked)
{
	struct sm_spelling other;

	*is_asked = false;
	for (size_t i = 0; i < pool->asked && !strcmp(spelling->base, "cycles"); i++) {
		SM_TRY(sm_spelling_of_name(pool->host->catalog, pool->texts.items[i], NULL, &other));
		*is_asked |= !strcmp(other.base, spelling->base) && other.modes == spelling->modes &&
			     pool->events.specs.items[i].pmu == pool->events.specs.items[event].pmu;
	}
	return NULL;
}

static struct sm_error *add_lone_events(struct choice *choice, bool only_times)
{
	const struct sm_pool *pool = &choice->pool;

	sm_vec_each (group, &choice->groups.list) {
		sm_vec_each (event, &group->events) {
			const char *text = pool->texts.items[*event];
			struct sm_spelling spelling;
			bool is_asked;

			if (choice->taken.items[*event] || pool->events.specs.items[*event].tool)
				continue;
			SM_TRY(sm_spelling_of_name(pool->host->catalog, text, NULL, &spelling));
			SM_TRY(is_asked_by_another_name(pool, *event, &spelling, &is_asked));
			if (!is_asked &&
			    (!only_times ||
			     sm_groups_contain("cycles;topdown.slots_p;task-clock;cpu-clock", spelling.base)))
				SM_TRY(add_text(choice, text));
		}
	}
	return NULL;
}

struct sm_error *sm_plan_recording(struct sm_host *host, const struct sm_plan_opts *opts, struct sm_warnings *warnings,
				   sm_names *texts, bool *needs_waiting)
{
	SM_SCOPED(choice) choice = { .groups.pool = &choice.pool, .texts = texts };
	struct sm_pool *pool = &choice.pool;

	sm_pool_init(pool, host, opts, warnings);
	pool->binder.sampling = true;
	pool->binder.find = find_event_or_waiting;
	sm_vec_each (text, &opts->events)
		SM_TRY(sm_pool_ask(pool, *text, false));
	SM_TRY(sm_formulas_select(&pool->binder, &opts->definitions, &opts->selected, &choice.formulas));
	*needs_waiting = choice.needs_waiting;

	/* A report needs each event once, so the topdown-* events share one group and all others sample alone. */
	sm_vec_each (formula, &choice.formulas)
		SM_TRY(sm_groups_add_formula(&choice.groups, formula, false));
	SM_TRY(sm_vec_resize(&choice.taken, pool->events.specs.count + 1));
	memset(choice.taken.items, true, pool->asked);
	sm_vec_each (group, &choice.groups.list)
		SM_TRY(add_slots_group(&choice, &group->events));

	/* A report ranks paths by the first event, which should measure time. */
	SM_TRY(add_lone_events(&choice, true));
	return add_lone_events(&choice, false);
}
