#include "pmu/count/pool.h"

#include "base/text.h"
#include "pmu/access.h"

enum { LARGEST_GROUP = 32 };

struct sm_pool_answer {
	struct sm_operand operand;
	const char *refusal; /* NULL if it was found */
};

bool sm_pool_fits(const struct sm_pool *pool, const sm_event_set *group)
{
	struct sm_event_spec specs[LARGEST_GROUP];

	if (group->count > LARGEST_GROUP)
		return false;
	for (size_t i = 0; i < group->count; i++)
		specs[i] = pool->events.specs.items[group->items[i]];
	return sm_group_try(pool->host->pmus, specs, group->count, false).fit == SM_GROUP_FITS;
}

static struct sm_error *check_countable(const struct sm_pool *pool, const struct sm_event_spec *spec)
{
	const struct sm_pmus *pmus = pool->host->pmus;
	bool is_uncore = spec->pmu && spec->pmu->is_uncore;
	int result;

	if (is_uncore && !pool->opts->system_wide)
		return sm_error_new(SM_ERROR_UNSUPPORTED,
				    "cannot count %s for a process, as its PMU counts whole CPUs; add -a", spec->name);
	if (spec->tracepoint) /* closing one takes the kernel tens of milliseconds */
		return NULL;
	if (sm_event_needs_slots(spec))
		result = -sm_group_try(pmus, (struct sm_event_spec[]){ sm_slots_leader_of(spec), *spec }, 2, false)
				  .errnum;
	else
		result = sm_event_probe(pmus, spec);
	return result ? sm_event_explain(pmus, spec, is_uncore ? -1 : 0, -result) : NULL;
}

static struct sm_error *note_texts(struct sm_pool *pool, const char *text)
{
	for (size_t i = pool->texts.count; i < pool->events.specs.count; i++) {
		const struct sm_event_spec *spec = &pool->events.specs.items[i];
		const char *copy = sm_arena_strdup(&pool->host->catalog->arena, spec->renamed ? text : spec->name);

		SM_TRY_ALLOC(copy);
		SM_TRY(sm_vec_push(&pool->texts, copy));
	}
	return NULL;
}

struct sm_error *sm_pool_ask(struct sm_pool *pool, const char *text, bool checked)
{
	SM_TRY(sm_events_parse(pool->host->pmus, &pool->host->resolver, text, &pool->events));
	for (size_t i = pool->asked; checked && i < pool->events.specs.count; i++) {
		struct sm_error *error = check_countable(pool, &pool->events.specs.items[i]);

		if (error) {
			pool->events.specs.count = pool->asked;
			return error;
		}
	}
	pool->asked = pool->events.specs.count;
	return note_texts(pool, text);
}

static struct sm_error *find_or_add(struct sm_pool *pool, struct sm_event_spec spec, const char *text, uint32_t *index)
{
	for (*index = 0; *index < pool->events.specs.count; ++*index)
		if (sm_events_count_alike(&pool->events.specs.items[*index], &spec))
			return NULL;
	if (pool->closed)
		return sm_error_new(SM_ERROR_NOT_FOUND, "%s is not counted", spec.name);
	SM_TRY(check_countable(pool, &spec));
	spec.leader = *index;
	SM_TRY(sm_vec_push(&pool->events.specs, spec));
	return note_texts(pool, text);
}

struct sm_error *sm_pool_slots_for(struct sm_pool *pool, uint32_t event, uint32_t *slots)
{
	struct sm_event_spec spec = sm_slots_leader_of(&pool->events.specs.items[event]);
	const char *mode = spec.attr.exclude_kernel ? "u" : spec.attr.exclude_user ? "k" : "";

	spec.name = pool->host->pmus->core_count > 1
			    ? sm_arena_printf(&pool->events.arena, "%s/slots/%s", spec.pmu->name, mode)
			    : sm_arena_printf(&pool->events.arena, "slots%s%s", *mode ? ":" : "", mode);
	SM_TRY_ALLOC(spec.name);
	return find_or_add(pool, spec, spec.name, slots);
}

char *sm_event_text_of(struct sm_arena *arena, const char *name)
{
	char *text = sm_arena_strdup(arena, name);

	for (char *at = text; at && (at = strchr(at, '@'));)
		*at = '/';
	return text;
}

/* A hybrid model without its E-cores has only a PMU "cpu". */
static const char *event_text(struct sm_pool *pool, const char *name)
{
	const char *text = sm_event_text_of(&pool->events.arena, name);

	if (text && sm_starts_with(text, "cpu_core/") && !sm_pmus_find(pool->host->pmus, "cpu_core"))
		return sm_arena_printf(&pool->events.arena, "cpu%s", strchr(text, '/'));
	return text;
}

/* Refuses a name that matches no event in the pool, without searching sysfs, which is slow for all default metrics. */
static struct sm_error *rule_out_absent(struct sm_pool *pool, const char *name)
{
	struct sm_spelling spelling;

	for (size_t i = pool->spellings.count; i < pool->events.specs.count; i++) {
		SM_TRY(sm_spelling_of_name(pool->host->catalog, pool->texts.items[i], NULL, &spelling));
		SM_TRY(sm_vec_push(&pool->spellings, spelling));
	}
	SM_TRY(sm_spelling_of_name(pool->host->catalog, name, NULL, &spelling));
	spelling.pmu = "";
	sm_vec_each (counted, &pool->spellings)
		if (sm_spelling_matches(&spelling, counted))
			return NULL;
	return sm_error_new(SM_ERROR_NOT_FOUND, "%s is not counted", name);
}

static struct sm_error *add_named(struct sm_pool *pool, const char *name, const struct sm_pmu *core, sm_event_set *set)
{
	SM_AUTO_FREE SM_VEC(struct sm_event_spec) parsed = { 0 };
	const char *text = event_text(pool, name);
	size_t first = pool->events.specs.count;

	SM_TRY_ALLOC(text);
	if (sm_ends_with(text, ":R") || sm_ends_with(text, "/R"))
		return sm_error_new(SM_ERROR_UNSUPPORTED, "%s is a retire latency, which is not supported", text);
	for (uint32_t i = 0; i < pool->asked; i++)
		if (pool->events.specs.items[i].renamed && !strcmp(pool->events.specs.items[i].name, name))
			SM_TRY(sm_vec_push(set, i));
	if (set->count)
		return NULL;
	if (pool->closed)
		SM_TRY(rule_out_absent(pool, name));

	SM_TRY(sm_events_parse(pool->host->pmus, &pool->host->resolver, text, &pool->events));
	for (size_t i = first; i < pool->events.specs.count; i++)
		SM_TRY(sm_vec_push(&parsed, pool->events.specs.items[i]));
	pool->events.specs.count = first;
	sm_vec_each (spec, &parsed) {
		uint32_t index;

		if (core && spec->pmu && spec->pmu->is_core && spec->pmu != core)
			continue;
		SM_TRY(find_or_add(pool, *spec, text, &index));
		SM_TRY(sm_vec_push(set, index));
	}
	return set->count
		       ? NULL
		       : sm_error_new(SM_ERROR_NOT_FOUND, "%s is no event of %s", text, core ? core->name : "this CPU");
}

/* Says why an event cannot be counted. The list of those that can is cut off, to be given once at the end. */
static struct sm_error *word_refusal(struct sm_pool *pool, const char *name, const struct sm_error *cause,
				     const char **out)
{
	const char *message = sm_error_message(cause), *hint = "";
	const char *end = strstr(message, "; these work here") ?: strstr(message, "; 'stackmeter list'") ?: strchr(message, '\0');
	struct sm_arena *arena = &pool->events.arena;
	struct sm_spelling spelling;

	SM_TRY(sm_spelling_of_name(pool->host->catalog, name, NULL, &spelling));
	spelling.on_core |= sm_starts_with(spelling.base, "topdown-");
	if (sm_error_kind(cause) == SM_ERROR_NOT_FOUND && spelling.on_core && !pool->host->pmus->core_count) {
		SM_TRY_ALLOC(*out = sm_arena_printf(arena, "cannot count %s without hardware counters", name));
		return NULL;
	}
	if (sm_error_kind(cause) == SM_ERROR_NOT_FOUND && strchr(spelling.base, '.'))
		hint = " (--metric-path adds a vendor's event files)";
	SM_TRY_ALLOC(*out = sm_arena_printf(arena, "%.*s%s", (int)(end - message), message, hint));
	return NULL;
}

static struct sm_error *look_up(struct sm_pool *pool, const char *name, const char *pmu, struct sm_pool_answer *answer)
{
	SM_AUTO_FREE sm_event_set set = { 0 };
	SM_AUTO(sm_error) *error = add_named(pool, name, pmu ? sm_host_core(pool->host, pmu) : NULL, &set);

	if (!error) {
		answer->operand.sources = (unsigned)set.count;
		return sm_intern(&pool->operands, set.items, set.count * sizeof(*set.items), &answer->operand.id);
	}
	if (sm_error_kind(error) == SM_ERROR_MEMORY || pool->host->catalog->failed)
		return SM_TAKE(error);

	SM_TRY(word_refusal(pool, name, error, &answer->refusal));
	return NULL;
}

struct sm_error *sm_pool_find(void *context, const char *name, const char *pmu, struct sm_operand *operand)
{
	struct sm_pool *pool = context;
	SM_SCOPED(sm_buf) question = { 0 };

	pmu = pmu ?: pool->opts->pmu;
	sm_buf_printf(&question, "%s %s", pmu ?: "", name);
	SM_TRY(sm_buf_check(&question));

	uint32_t id = sm_intern_find(&pool->questions, question.data, question.size);
	if (id == SM_NONE) {
		struct sm_pool_answer answer = { 0 };

		SM_TRY(look_up(pool, name, pmu, &answer));
		SM_TRY(sm_vec_push(&pool->answers, answer));
		SM_TRY(sm_intern(&pool->questions, question.data, question.size, &id));
	}
	if (pool->answers.items[id].refusal)
		return sm_error_new(SM_ERROR_NOT_FOUND, "%s", pool->answers.items[id].refusal);
	*operand = pool->answers.items[id].operand;
	return NULL;
}

static double find_literal(void *context, enum sm_literal literal)
{
	struct sm_pool *pool = context;

	if (literal == SM_LITERAL_TARGET_CPU)
		return pool->opts->system_wide;
	if (literal == SM_LITERAL_CORE_WIDE)
		return pool->opts->system_wide &&
		       (!pool->opts->some_cpus || find_literal(pool, SM_LITERAL_SMT_ON) == 0);
	if (pool->literals[literal] == 0)
		pool->literals[literal] = sm_host_literal(pool->host, literal);
	return pool->literals[literal];
}

static bool has_core_type(void *context, const char *pmu)
{
	const struct sm_pool *pool = context;

	if (pool->opts->pmu)
		return sm_host_core(pool->host, pmu) == sm_host_core(pool->host, pool->opts->pmu);
	return !strcmp(pmu, "cpu_core") || sm_host_core(pool->host, pmu);
}

static void advise(void *context, struct sm_buf *out)
{
	const struct sm_pool *pool = context;
	SM_SCOPED(sm_buf) working = { 0 };

	sm_events_that_work(pool->host->pmus, &working);
	if (!pool->host->pmus->core_count)
		sm_buf_puts(out, "This machine has no hardware counters. ");
	if (working.size)
		sm_buf_printf(out,
			      "These events work here: %s. 'stackmeter list --available' shows the metrics that do.",
			      sm_buf_text(&working));
	else
		sm_buf_puts(out, "No event can be counted here; 'stackmeter doctor' says why.");
}

void sm_pool_init(struct sm_pool *pool, struct sm_host *host, const struct sm_plan_opts *opts,
		  struct sm_warnings *warnings)
{
	*pool = (struct sm_pool){
		.host = host,
		.opts = opts,
		.may_count_kernel = sm_may_count_kernel(host->pmus->kernel),
		.binder = { .catalog = host->catalog,
			    .find = sm_pool_find,
			    .literal = find_literal,
			    .has_core_type = has_core_type,
			    .advise = advise,
			    .context = pool,
			    .warnings = warnings },
	};
}

sm_event_set sm_pool_operand(const struct sm_pool *pool, uint32_t id)
{
	const struct sm_interned *set = &pool->operands.entries.items[id];

	return (sm_event_set){ .items = (uint32_t *)set->bytes, .count = set->size / sizeof(uint32_t) };
}

void sm_pool_clear(struct sm_pool *pool)
{
	sm_event_list_clear(&pool->events);
	sm_vec_clear(&pool->texts);
	sm_vec_clear(&pool->answers);
	sm_vec_clear(&pool->spellings);
	sm_intern_clear(&pool->operands);
	sm_intern_clear(&pool->questions);
}
