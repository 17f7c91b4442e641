/* The counters that regions read, and the kernel's events that they are made of. */
#pragma once

#include "base/warnings.h"
#include "pmu/events.h"

#define SM_REGION_MAX_COUNTERS 8
#define SM_REGION_MAX_EVENTS 40

/** How counters are reached. Tests stand in for the kernel and the registers. */
struct sm_region_machine {
	const struct sm_kernel *kernel;
	/** Reads hardware counter @number as rdpmc does. NULL: the processor's own instruction. */
	uint64_t (*read_register)(uint32_t number);
	const struct sm_event_resolver *resolver; /* or NULL; used only during sm_region_counters_init() */
};

struct sm_region_counter {
	const char *name, *unit;
	enum sm_tool_event tool; /* SM_TOOL_NONE: the sum of its events */
};

struct sm_region_event {
	struct sm_event_spec spec;
	uint32_t counter;
	int sign; /* -1 for interrupts; 0 for an event that only leads its group */
};

/** Events of one unit, which the kernel schedules together. */
struct sm_region_group {
	uint32_t first, count;
	bool needs_syscall;
};

struct sm_region_counters {
	struct sm_region_machine machine;
	uint32_t count, event_count, group_count;
	struct sm_region_counter list[SM_REGION_MAX_COUNTERS];
	struct sm_region_event events[SM_REGION_MAX_EVENTS]; /* sorted by group */
	struct sm_region_group groups[SM_REGION_MAX_EVENTS];
	struct sm_warnings warnings;
	struct sm_pmus *pmus; /* NULL if no counter needs the kernel */
	struct sm_event_list parsed;
};

/** Makes @counters from a list of names. Clear it after an error too. */
struct sm_error *sm_region_counters_init(struct sm_region_counters *counters, struct sm_region_machine machine,
					 const char *names);

void sm_region_counters_clear(struct sm_region_counters *counters);
