#include "pmu/count/groups.h"

/* Each try opens a whole group, so only the likeliest ones are tried. */
enum { MOST_MERGES_TRIED = 4 };

static const struct sm_event_spec *spec_of(const struct sm_groups *groups, uint32_t event)
{
	return &groups->pool->events.specs.items[event];
}

/* Only these PMUs run out of counters. Other events always count, and stay alone. */
static const struct sm_pmu *scarce_pmu(const struct sm_groups *groups, uint32_t event)
{
	return sm_event_scarce_pmu(spec_of(groups, event));
}

uint32_t sm_event_set_find(const sm_event_set *set, uint32_t event)
{
	for (uint32_t i = 0; i < set->count; i++)
		if (set->items[i] == event)
			return i;
	return SM_NONE;
}

static struct sm_error *include(const struct sm_groups *groups, sm_event_set *set, uint32_t event)
{
	if (sm_event_set_find(set, event) != SM_NONE)
		return NULL;
	SM_TRY(sm_vec_push(set, event));
	if (sm_event_is_slots(spec_of(groups, event))) {
		memmove(set->items + 1, set->items, (set->count - 1) * sizeof(*set->items));
		set->items[0] = event;
	}
	return NULL;
}

static struct sm_error *include_with_leader(const struct sm_groups *groups, sm_event_set *set, uint32_t event)
{
	uint32_t slots = 0;

	SM_TRY(include(groups, set, event));
	if (!sm_event_needs_slots(spec_of(groups, event)))
		return NULL;
	SM_TRY(sm_pool_slots_for(groups->pool, event, &slots));
	return include(groups, set, slots);
}

static size_t overlap(const sm_event_set *a, const sm_event_set *b)
{
	size_t shared = 0;

	sm_vec_each (event, a)
		shared += sm_event_set_find(b, *event) != SM_NONE;
	return shared;
}

static struct sm_error *add_group(struct sm_groups *groups, const sm_event_set *events, bool may_grow)
{
	SM_TRY(sm_vec_push(&groups->list, (struct sm_group){ .may_grow = may_grow }));
	sm_vec_each (event, events)
		SM_TRY(sm_vec_push(&sm_vec_last(&groups->list).events, *event));
	return NULL;
}

static struct sm_error *try_merge(struct sm_groups *groups, struct sm_group *group, const sm_event_set *events,
				  bool *merged)
{
	SM_AUTO_FREE sm_event_set both = { 0 };

	sm_vec_each (event, &group->events)
		SM_TRY(sm_vec_push(&both, *event));
	sm_vec_each (event, events)
		SM_TRY(include(groups, &both, *event));
	*merged = sm_pool_fits(groups->pool, &both);
	if (*merged) {
		sm_event_set smaller = group->events;

		group->events = both;
		both = smaller;
	}
	return NULL;
}

/* Finds a group with all of @events, or grows one. Those that share the most come first, then the newest. */
static struct sm_error *join_group(struct sm_groups *groups, const sm_event_set *events, bool may_merge, bool *joined)
{
	const struct sm_pmu *pmu = events->count ? scarce_pmu(groups, events->items[0]) : NULL;
	unsigned tries = 0;

	*joined = false;
	for (size_t shared = events->count + 1; shared-- > 0;) {
		for (size_t i = groups->list.count; i-- > 0 && !*joined && tries < MOST_MERGES_TRIED;) {
			struct sm_group *group = &groups->list.items[i];

			if (overlap(events, &group->events) != shared)
				continue;
			*joined = shared == events->count;
			if (*joined || !may_merge || !group->may_grow ||
			    scarce_pmu(groups, group->events.items[0]) != pmu)
				continue;
			tries++;
			SM_TRY(try_merge(groups, group, events, joined));
		}
	}
	return NULL;
}

static struct sm_error *place_apart(struct sm_groups *groups, uint32_t event, bool may_merge)
{
	SM_AUTO_FREE sm_event_set alone = { 0 };
	bool joined;

	SM_TRY(include_with_leader(groups, &alone, event));
	may_merge = (may_merge && scarce_pmu(groups, event)) || alone.count > 1;
	SM_TRY(join_group(groups, &alone, may_merge, &joined));
	return joined ? NULL : add_group(groups, &alone, may_merge);
}

static struct sm_error *place_together(struct sm_groups *groups, const sm_event_set *events)
{
	bool joined;

	SM_TRY(join_group(groups, events, true, &joined));
	if (joined)
		return NULL;
	if (events->count == 1 || sm_pool_fits(groups->pool, events))
		return add_group(groups, events, true);

	/* The topdown-* events go first, so that they stay in one group. */
	sm_vec_each (event, events)
		if (sm_event_needs_slots(spec_of(groups, *event)))
			SM_TRY(place_apart(groups, *event, true));
	sm_vec_each (event, events)
		SM_TRY(place_apart(groups, *event, true));
	return NULL;
}

static struct sm_error *events_of(const struct sm_groups *groups, const struct sm_formula *formula, sm_event_set *set)
{
	for (size_t i = 0; i < formula->program.input_count; i++) {
		sm_event_set input = sm_pool_operand(groups->pool, formula->program.inputs[i]);

		sm_vec_each (member, &input)
			SM_TRY(include_with_leader(groups, set, *member));
	}
	return NULL;
}

struct sm_error *sm_groups_add_formula(struct sm_groups *groups, const struct sm_formula *formula, bool together)
{
	SM_AUTO_FREE sm_event_set all = { 0 };

	SM_TRY(events_of(groups, formula, &all));
	sm_vec_each (pmu, &groups->pool->host->pmus->list) {
		SM_AUTO_FREE sm_event_set of_pmu = { 0 };

		sm_vec_each (event, &all)
			if (together && scarce_pmu(groups, *event) == pmu)
				SM_TRY(sm_vec_push(&of_pmu, *event));
		if (of_pmu.count)
			SM_TRY(place_together(groups, &of_pmu));
	}
	for (size_t i = all.count; i-- > 0;) /* `slots` last, when its followers have brought it in */
		if (sm_event_needs_slots(spec_of(groups, all.items[i])))
			SM_TRY(place_apart(groups, all.items[i], false));
	sm_vec_each (event, &all)
		SM_TRY(place_apart(groups, *event, false));
	return NULL;
}

static struct sm_error *add_asked_group(struct sm_groups *groups, uint32_t first, uint32_t end)
{
	SM_AUTO_FREE sm_event_set events = { 0 };
	const struct sm_event_spec *leader = spec_of(groups, first);
	bool is_weak = leader->weak && scarce_pmu(groups, first);

	if (end - first == 1 && (sm_event_needs_slots(leader) || sm_event_is_slots(leader)))
		return place_apart(groups, first, true);
	for (uint32_t event = first; event < end; event++)
		SM_TRY(spec_of(groups, event)->tool ? place_apart(groups, event, false)
						    : include_with_leader(groups, &events, event));
	if (!events.count)
		return NULL;
	if (!is_weak || sm_pool_fits(groups->pool, &events))
		return add_group(groups, &events, false);
	sm_vec_each (event, &events)
		SM_TRY(place_apart(groups, *event, false));
	return NULL;
}

struct sm_error *sm_groups_add_asked(struct sm_groups *groups)
{
	for (uint32_t first = 0, end; first < groups->pool->asked; first = end) {
		end = first + (uint32_t)sm_group_size(&groups->pool->events, first);
		SM_TRY(add_asked_group(groups, first, end));
	}
	return NULL;
}

uint32_t sm_groups_find(const struct sm_groups *groups, const struct sm_formula *formula, uint32_t event)
{
	uint32_t best = SM_NONE;
	size_t most = 0;

	for (uint32_t g = 0; g < groups->list.count; g++) {
		const sm_event_set *events = &groups->list.items[g].events;
		size_t shared = 1;

		if (sm_event_set_find(events, event) == SM_NONE)
			continue;
		for (size_t i = 0; formula && i < formula->program.input_count; i++) {
			sm_event_set input = sm_pool_operand(groups->pool, formula->program.inputs[i]);

			sm_vec_each (member, &input)
				shared += sm_event_set_find(events, *member) != SM_NONE;
		}
		if (shared > most) {
			most = shared;
			best = g;
		}
	}
	return best;
}

void sm_groups_clear(struct sm_groups *groups)
{
	sm_vec_each (group, &groups->list)
		sm_vec_clear(&group->events);
	sm_vec_clear(&groups->list);
}
