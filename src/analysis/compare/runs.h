/* The runs of both sides, merged into one profile. There a cell's `slice` is the number of its run. */
#pragma once

#include "analysis/compare/change.h"
#include "analysis/compare/names.h"
#include "model/profile.h"

#define SM_MAX_RUNS 4096

struct sm_run {
	const char *name;
	enum sm_side side;
	bool is_absent;		/* stands for a crate that this run did not build */
	SM_VEC(double) factors; /* by event: from a stored value to one corrected for multiplexing; 0 if absent */
	uint64_t elapsed_ns;	/* 0 if unknown */
	struct sm_table extra, artifacts;
	bool leads_with_other_event; /* so the counters in `extra` are not those of the first run */
};

/** Whether any run has no [unsampled] or no [unsampled kernel] values for an event, as those made by perf do not. */
struct sm_unequal {
	bool lacks_unsampled, lacks_kernel_time;
};

struct sm_runs {
	struct sm_profile *profile; /* has the events that all runs have, and the origin of the first */
	SM_VEC(struct sm_run) list;
	unsigned count[2];	   /* by sm_side */
	struct sm_table extra;	   /* the columns and row names of all runs */
	struct sm_table artifacts; /* likewise */
	SM_VEC(uint64_t) quanta;   /* by event that another tool summed: the stored value of one sample, as a guess */
	SM_VEC(struct sm_unequal) unequal; /* by event */
	struct sm_thread_names threads;
	struct sm_tally tally;
	const char *first_name; /* of the run that the others are checked against */
	struct sm_intern warning_kinds;
};

struct sm_error *sm_runs_new(struct sm_runs **out);

/** Copies what it needs of @profile. NULL adds a run in which nothing happened. Different units are an error. */
struct sm_error *sm_runs_add(struct sm_runs *runs, enum sm_side side, const char *name,
			     const struct sm_profile *profile);

/** Call once, when each side has a run. */
struct sm_error *sm_runs_finish(struct sm_runs *runs);

/** Whether both sides have several runs. A single run may be an outlier, however well the other side's agree. */
static inline bool sm_runs_show_noise(const struct sm_runs *runs)
{
	return runs->count[SM_BASE] > 1 && runs->count[SM_NEW] > 1;
}

void sm_runs_free(struct sm_runs *runs);
SM_DEFINE_AUTO(sm_runs)
