/* The steps of making a plan, in their order. */
#pragma once

#include "record/plan.h"

/** Lists the events that were asked for, or the default ones, as this machine and this user can count them. */
struct sm_error *sm_plan_choose(const struct sm_record_request *request, struct sm_record_plan *plan);

/** Moves the tracing event, if there is one, from the plan to @trace, which otherwise stays without a name. */
struct sm_error *sm_plan_take_trace(const struct sm_record_request *request, struct sm_record_plan *plan,
				    struct sm_event_spec *trace);

/** Decides which events sample for themselves, and which are read in a group whenever its leader samples. */
struct sm_error *sm_plan_arrange(const struct sm_record_request *request, struct sm_record_plan *plan);

/** Fills in rates, stacks and all else. */
struct sm_error *sm_plan_configure(const struct sm_record_request *request, struct sm_record_plan *plan,
				   bool is_traced);

/** Puts the trace back as the first event, and adapts the other events to it. */
struct sm_error *sm_plan_put_trace(const struct sm_record_request *request, struct sm_record_plan *plan,
				   struct sm_event_spec trace);

/** Parses one generic event, within the plan's privilege, onto @list. */
struct sm_error *sm_plan_add_generic(const struct sm_record_request *request, const struct sm_record_plan *plan,
				     const char *name, struct sm_event_list *list);
