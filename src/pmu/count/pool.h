/* The events that a plan might count, each once, and the names in formulas that stand for them. */
#pragma once

#include "pmu/catalog/formula.h"
#include "pmu/catalog/spelling.h"
#include "pmu/count/host.h"
#include "pmu/count/plan_opts.h"
#include "pmu/group.h"

typedef SM_VEC(uint32_t) sm_event_set;

struct sm_pool {
	struct sm_host *host;
	const struct sm_plan_opts *opts;
	struct sm_binder binder;
	struct sm_event_list events;	       /* the user's come first, in their groups */
	size_t asked;			       /* how many those are */
	sm_names texts;			       /* of each event: what parses to it alone */
	struct sm_intern operands;	       /* each an array of places in `events` */
	struct sm_intern questions;	       /* a name and a core type that was looked up, */
	SM_VEC(struct sm_pool_answer) answers; /* and what came of it */
	double literals[SM_LITERAL_COUNT];     /* 0 until looked up */
	SM_VEC(struct sm_spelling) spellings;  /* of the events, once it is closed */
	bool may_count_kernel;
	bool closed; /* names find only what is here already */
};

/** @pool must not move afterwards. */
void sm_pool_init(struct sm_pool *pool, struct sm_host *host, const struct sm_plan_opts *opts,
		  struct sm_warnings *warnings);

/** Adds events that the user asked for. With @checked, one that cannot be counted is an error, and none is added. */
struct sm_error *sm_pool_ask(struct sm_pool *pool, const char *text, bool checked);

/** An event's name in a formula, as the command line has it. NULL when out of memory. */
char *sm_event_text_of(struct sm_arena *arena, const char *name);

/** The binder's `find`, whose @context is the pool. */
struct sm_error *sm_pool_find(void *context, const char *name, const char *pmu, struct sm_operand *operand);

/** Lends the events that an operand sums. */
sm_event_set sm_pool_operand(const struct sm_pool *pool, uint32_t id);

/** Finds or adds the `slots` event that can lead @event. */
struct sm_error *sm_pool_slots_for(struct sm_pool *pool, uint32_t event, uint32_t *slots);

/** Whether these events of one PMU would run as a group. */
bool sm_pool_fits(const struct sm_pool *pool, const sm_event_set *group);

void sm_pool_clear(struct sm_pool *pool);
