/* The steps of making a plan, in their order. */
#pragma once

#include "record/plan.h"

/** Lists the events that were asked for, or the default ones, as this machine and this user can count them. */
struct sm_error *sm_plan_choose(const struct sm_record_request *request, struct sm_record_plan *plan);

/** Regroups them, and sets `sample_read` throughout each group that is read and `only_read` on all but one. */
struct sm_error *sm_plan_arrange(const struct sm_record_request *request, struct sm_record_plan *plan);

/** Fills in rates, stacks and all else. */
struct sm_error *sm_plan_configure(const struct sm_record_request *request, struct sm_record_plan *plan,
				   bool is_traced);

/** Parses one generic event, within the plan's privilege, onto @list. */
struct sm_error *sm_plan_add_generic(const struct sm_record_request *request, const struct sm_record_plan *plan,
				     const char *name, struct sm_event_list *list);
