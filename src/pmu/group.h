/* The group planner: which events the CPU can count at the same time, and opening them so. */
#pragma once

#include "pmu/events.h"

/** The number of events in the group that starts at @leader. */
size_t sm_group_size(const struct sm_event_list *list, size_t leader);

/** Whether it is one of Intel's topdown-* events, which count only in a group that `slots` leads. */
bool sm_event_needs_slots(const struct sm_event_spec *spec);
bool sm_event_is_slots(const struct sm_event_spec *spec);

/** A copy of the topdown-* event @member that counts `slots` instead. It keeps the name. */
struct sm_event_spec sm_slots_leader_of(const struct sm_event_spec *member);

/** The arguments of perf_event_open that say whose events are counted. */
struct sm_group_place {
	int tid, cpu;
	unsigned long flags;
};

#define SM_THIS_THREAD ((struct sm_group_place){ .cpu = -1 })

/**
 * Opens @attrs as one disabled group, which the first leads: it alone is pinned or exclusive, and it decides whether
 * the group is inherited. Returns 0 and fills @fds, or returns minus the errno of event *@failed with nothing open.
 */
int sm_group_open(const struct sm_kernel *kernel, const struct perf_event_attr *attrs, size_t count,
		  struct sm_group_place place, int *fds, size_t *failed);

enum sm_group_fit {
	SM_GROUP_FITS,
	SM_GROUP_REFUSED,   /* the kernel does not take one of the events, for a reason other than the group's size */
	SM_GROUP_TOO_LARGE, /* for the CPU's counters */
	SM_GROUP_WATCHDOG,  /* it needs the counter that the NMI watchdog holds */
	SM_GROUP_CROWDED,   /* it needs a counter that another program holds */
};

struct sm_group_trial {
	enum sm_group_fit fit;
	size_t failed; /* the event that was refused, or that finds no counter */
	int errnum;
};

/**
 * Finds out whether @specs would run as one group, with all or none of them @sampling. The kernel accepts any group
 * that fits an idle CPU, even one that it can never schedule, so this also asks what is taken. Nothing stays open.
 */
struct sm_group_trial sm_group_try(const struct sm_pmus *pmus, const struct sm_event_spec *specs, size_t count,
				   bool sampling);

/** Whether the first @most events of @list that belong to @core would sample together. */
bool sm_group_fits_core(const struct sm_pmus *pmus, const struct sm_event_list *list, const struct sm_pmu *core,
			size_t most);

/** Says why a trial failed. @remedy is what the caller's user can do about a group that is too large. */
SM_NEVER_NULL struct sm_error *sm_group_explain(const struct sm_pmus *pmus, const struct sm_event_spec *specs,
						struct sm_group_trial trial, const char *remedy);

/** Whether the NMI watchdog holds a counter on each CPU. */
bool sm_watchdog_is_on(const struct sm_kernel *kernel);
