/* One event as perf_event_open takes it, and lists of them. */
#pragma once

#include "pmu/pmus.h"

/** Values that the caller measures itself. They have no `attr` to open. */
enum sm_tool_event { SM_TOOL_NONE, SM_TOOL_DURATION_TIME, SM_TOOL_USER_TIME, SM_TOOL_SYSTEM_TIME };

struct sm_event_spec {
	const char *name;	      /* as typed, with its group's modifiers; on a hybrid CPU cpu_core/cycles/u */
	struct perf_event_attr attr;  /* size, encoding and modifiers; sample_period and freq only if a term set them */
	const struct sm_pmu *pmu;     /* NULL for software events, tracepoints, breakpoints, and if sysfs lacks it */
	const struct sm_pmu *only_on; /* for a software member of a core type's group: open it on those CPUs only */
	const char *generic;   /* the first name of a generic event such as "cycles", however it is encoded; or NULL */
	uint64_t config_given; /* the bits of `attr.config` that terms set */
	enum sm_tool_event tool;
	uint32_t leader;	    /* index in the list of its group's first event; its own if it is alone */
	uint32_t source;	    /* equal for events that one name stood for, such as one for each core type */
	double scale;		    /* from sysfs, for display; else 1 */
	const char *unit;	    /* from sysfs; else "ns" or "count" */
	const char *tracepoint;	    /* "system/name", or NULL */
	const char *call_graph;	    /* the term of that name, or NULL */
	uint32_t stack_size;	    /* likewise, or 0 */
	const char *branches;	    /* the term branch_type, or NULL */
	uint64_t steered_frequency; /* the rate that the recorder keeps by changing the period; or 0 */
	bool has_default_rate;	    /* the recorder chose it, and may lower it */
	bool levels_given;	    /* u, k or h was given, so no fallback may change them */
	bool most_precise;	    /* P */
	bool sample_read;	    /* S */
	bool only_read;		    /* set by the recorder: another member of its group samples */
	bool samples_memory;	    /* likewise: its samples are to have data addresses */
	bool weak;		    /* W: the group may be split */
	bool no_inherit;	    /* the term of that name */
	bool has_modifiers;	    /* `name` ends in some */
	bool renamed;		    /* by a name term */
};

/** A zeroed list is empty. The members of a group follow their leader. It borrows from the sm_pmus it was made with. */
struct sm_event_list {
	SM_VEC(struct sm_event_spec) specs;
	struct sm_arena arena;
};

void sm_event_list_clear(struct sm_event_list *list);

/** Its PMU if that has counters to run out of, a core or an uncore one; else NULL. A group may use only one such. */
const struct sm_pmu *sm_event_scarce_pmu(const struct sm_event_spec *spec);

static inline bool sm_event_is_on_core(const struct sm_event_spec *spec)
{
	return spec->pmu && spec->pmu->is_core;
}

bool sm_event_is_cycles(const struct sm_event_spec *spec);

/** Whether both count the same thing. */
bool sm_events_count_alike(const struct sm_event_spec *a, const struct sm_event_spec *b);

/** Whether the kernel counts it in software, so that it can always sample and takes no counter. */
bool sm_event_is_software(const struct perf_event_attr *attr);

/** Whether it is page-faults or minor-faults. */
bool sm_event_is_fault(const struct perf_event_attr *attr);

/** Whether it is cpu-clock or task-clock. */
bool sm_event_is_clock(const struct perf_event_attr *attr);

/** Whether it happens only in the kernel, so that it stays 0 if that is left out. */
bool sm_event_is_in_kernel(const struct perf_event_attr *attr);
