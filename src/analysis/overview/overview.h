/* Where a program's time went, in a few rows: what the first screen says. */
#pragma once

#include "analysis/overview/places.h"

/** A process, and its part of the leading event. */
struct sm_busy_process {
	uint32_t process; /* as in sm_task */
	double amount;
};

/** Amounts on a CPU are nanoseconds if `is_time`, and else in the unit of `event`. Waiting is always nanoseconds. */
struct sm_overview {
	uint32_t event; /* that leads on a CPU, or SM_NONE */
	bool is_time;
	bool has_waiting, has_ready;
	bool knows_kernel;
	double user, kernel;
	double unplaced_kernel;					/* the part of `kernel` that has no cells */
	double ready, blocked, blocked_on[SM_WAIT_CAUSE_COUNT]; /* less what idle threads waited */
	double idle, idle_on[SM_WAIT_CAUSE_COUNT];
	bool divides_time; /* `user` and `kernel` are of time or of cycles, and not of some other event */
	size_t threads, idle_threads;

	sm_hot_places running, waiting;		  /* largest first */
	SM_VEC(struct sm_busy_process) processes; /* likewise */
	struct sm_node_groups groups; /* one for each of `running`, named as its function, and one for the rest */
	sm_names group_names;
};

/** Optional: is shown each cell that is part of the whole, with its amount. Idle waiting is not. */
struct sm_time_visitor {
	struct sm_error *(*take)(void *context, const struct sm_cell *cell, double amount);
	void *context;
};

/** @main_event leads, unless it is one of waiting. */
struct sm_error *sm_overview_new(const struct sm_profile *profile, uint32_t main_event, struct sm_time_visitor visitor,
				 struct sm_overview **out);

/** Sets, by event, the nanoseconds on a CPU that one stored unit stands for. The other events, or all, stay 0. */
struct sm_error *sm_running_time_factors(const struct sm_profile *profile, double *factors);

void sm_overview_free(struct sm_overview *overview);
SM_DEFINE_AUTO(sm_overview)
