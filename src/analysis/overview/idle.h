/* Tells the waiting that holds a program up from that of threads with nothing to do. docs/waiting.md gives the rule. */
#pragma once

#include "base/hash.h"
#include "model/profile.h"

struct sm_idle_thread;

/** A zeroed value is empty. */
struct sm_idleness {
	const struct sm_profile *profile;
	uint32_t *thread_of_task;
	SM_VEC(struct sm_idle_thread) threads;
	struct sm_map causes;		 /* by node, counted from 1 */
	double most_work[SM_MAX_BLOCKS]; /* that any thread of a block did in the whole run */
};

/** @cpu_ns has, by event, the nanoseconds on a CPU that one stored unit stands for, if roughly; 0 for most. */
struct sm_error *sm_idleness_init(struct sm_idleness *idleness, const struct sm_profile *profile, const double *cpu_ns);

/** For a cell of an event of waiting. */
enum sm_wait_cause sm_idleness_cause(const struct sm_idleness *idleness, const struct sm_cell *cell);
bool sm_idleness_is_idle(const struct sm_idleness *idleness, const struct sm_cell *cell);

void sm_idleness_clear(struct sm_idleness *idleness);
