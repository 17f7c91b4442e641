/* What `stat` shows: a figure for each event and metric, overall and for each CPU or thread. */
#pragma once

#include "pmu/count/counters.h"

/** A value over repeated runs. */
struct stat_spread {
	double mean, squares; /* squares: of the distances from the mean, summed */
};

struct stat_event {
	bool present;
	struct sm_count raw; /* summed over the runs */
	struct stat_spread scaled;
	double share; /* of the time that it was on a counter */
};

struct stat_metric {
	bool present;
	double value;	/* the formula over the mean counts */
	double flagged; /* 1, 0, or NaN for no verdict */
	struct stat_spread each_run;
	SM_VEC(double) inputs; /* the means of the formula's inputs, then of its threshold's */
};

struct stat_place {
	int cpu, thread;		  /* -1 for all */
	char name[16];			  /* the thread's */
	SM_VEC(struct stat_event) events; /* as the plan's `shown` */
	SM_VEC(struct stat_metric) metrics;
};

enum stat_split { STAT_SPLIT_NONE, STAT_SPLIT_CPU, STAT_SPLIT_THREAD };

struct stat_figures {
	const struct sm_plan *plan;
	enum stat_split split;
	unsigned runs;
	struct stat_spread seconds, user_seconds, system_seconds;
	SM_VEC(struct stat_place) places; /* the first is the sum of all */
};

/** Lists the places of @counters, unless that was done. Threads should still be alive, for their names. */
struct sm_error *stat_figures_prepare(struct stat_figures *figures, const struct sm_counters *counters);

/** Adds one run. With `runs` set to 0 first, it replaces the figures. */
void stat_figures_add(struct stat_figures *figures, struct sm_window window);

/** The standard deviation between the runs; NaN for a single one. */
double stat_deviation(const struct stat_figures *figures, struct stat_spread spread);

static inline const struct sm_event_spec *stat_spec(const struct stat_figures *figures, size_t event)
{
	return &figures->plan->events.specs.items[figures->plan->shown.items[event]];
}

void stat_figures_clear(struct stat_figures *figures);
