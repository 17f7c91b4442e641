/* Packs a pool's events into groups, so that those of one metric are counted at the same time. */
#pragma once

#include "pmu/count/pool.h"

struct sm_group {
	sm_event_set events; /* places in the pool, the leader first */
	bool may_grow;
};

struct sm_groups {
	struct sm_pool *pool;
	SM_VEC(struct sm_group) list;
};

/** Adds the user's events in their own groups, with `slots` put at the head of the topdown-* ones. */
struct sm_error *sm_groups_add_asked(struct sm_groups *groups);

/** Adds what is missing of a formula's events. With @together they share a group for each PMU, if they fit. */
struct sm_error *sm_groups_add_formula(struct sm_groups *groups, const struct sm_formula *formula, bool together);

/** The group that holds @event and most of the formula's other events, or SM_NONE. */
uint32_t sm_groups_find(const struct sm_groups *groups, const struct sm_formula *formula, uint32_t event);

/** The event's place in the set, or SM_NONE. */
uint32_t sm_event_set_find(const sm_event_set *set, uint32_t event);

void sm_groups_clear(struct sm_groups *groups);
