/* The steps of making a plan, in their order. */
#pragma once

#include "record/plan.h"

/** Lists the events that were asked for, or the default ones, as this machine and this user can count them. */
struct sm_error *sm_plan_choose(const struct sm_record_request *request, struct sm_record_plan *plan);

/** Regroups them, and sets `sample_read` throughout each group that is read and `only_read` on all but one. */
struct sm_error *sm_plan_arrange(const struct sm_record_request *request, struct sm_record_plan *plan);

/** Fills in rates, stacks and all else. */
struct sm_error *sm_plan_configure(const struct sm_record_request *request, struct sm_record_plan *plan);

/** Parses one generic event, within the plan's privilege, onto @list. */
struct sm_error *sm_plan_add_generic(const struct sm_record_request *request, const struct sm_record_plan *plan,
				     const char *name, struct sm_event_list *list);

/** Opens and closes a group, in which all events sample or none. Returns 0, or minus the errno of event *@failed. */
int sm_plan_try_group(const struct sm_kernel *kernel, const struct sm_event_spec *specs, size_t count, bool sampling,
		      size_t *failed);

bool sm_is_cycles(const struct perf_event_attr *attr);

/** Whether the kernel counts it in software, so that it can always sample and takes no counter. */
bool sm_is_software(const struct perf_event_attr *attr);

/** Whether both count the same thing. */
bool sm_same_counter(const struct sm_event_spec *a, const struct sm_event_spec *b);
