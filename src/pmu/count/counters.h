/* Live counting: a plan's events, open on some CPUs and threads. */
#pragma once

#include "model/event.h"
#include "pmu/count/plan.h"
#include "pmu/target.h"

struct sm_counters {
	const struct sm_plan *plan; /* borrowed */
	sm_cpus cpus;		    /* only -1 if the threads are followed to any CPU */
	SM_VEC(int) threads;	    /* only -1 if all that runs on the CPUs is counted */
	size_t columns;		    /* the plan's events, and perhaps a clock of our own */
	int *fds;		    /* by sm_counters_slot(); -1 where an event is not counted */
};

/** Where an event's descriptor and reading lie. @cpu and @thread are places in `cpus` and `threads`. */
static inline size_t sm_counters_slot(const struct sm_counters *counters, size_t event, size_t cpu, size_t thread)
{
	return (thread * counters->cpus.count + cpu) * counters->columns + event;
}

/** They start disabled. @target is not kept. */
struct sm_error *sm_counters_open(const struct sm_plan *plan, const struct sm_target *target, struct sm_counters **out);
struct sm_error *sm_counters_enable(const struct sm_counters *counters, bool on);
void sm_counters_free(struct sm_counters *counters);
SM_DEFINE_AUTO(sm_counters)

/** Every counter's reading since it was opened, by sm_counters_slot(). A zeroed snapshot is that of the opening. */
struct sm_snapshot {
	SM_VEC(struct sm_count) counts;
};

struct sm_error *sm_counters_read(const struct sm_counters *counters, struct sm_snapshot *snapshot);
void sm_snapshot_clear(struct sm_snapshot *snapshot);

/** In place of a CPU or thread: the sum over all of them. */
#define SM_EVERY SIZE_MAX

/** What happened between two snapshots, on some CPU and thread. */
struct sm_window {
	const struct sm_counters *counters;
	const struct sm_snapshot *from, *to;
	size_t cpu, thread;			      /* places in the counters' lists, or SM_EVERY */
	double seconds, user_seconds, system_seconds; /* for duration_time and the like; NaN if unknown */
};

struct sm_event_reading {
	bool present;	     /* the event is counted there at all */
	struct sm_count raw; /* changes, summed */
	double scaled;	     /* corrected for multiplexing on each CPU and thread; NaN if the event never ran */
	double share;	     /* of the time that it could have run, how much it did */
};

/** Times that the caller measured come in nanoseconds. */
struct sm_event_reading sm_window_event(const struct sm_window *window, size_t event);

/** As a formula takes it: corrected for multiplexing, and times that the caller measured in seconds. */
double sm_window_input(const struct sm_window *window, const struct sm_plan_input *input);

/** Before any display scale. NaN if one of its events never ran. */
double sm_window_metric(const struct sm_window *window, const struct sm_plan_metric *metric);

/** Whether all of the metric's events are counted there: a P-core's metric is not on an E-core. */
bool sm_window_has_metric(const struct sm_window *window, const struct sm_plan_metric *metric);
