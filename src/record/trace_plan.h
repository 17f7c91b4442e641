/* Fits a processor trace into a plan. It is set aside while the sampled events are arranged, and then comes first. */
#pragma once

#include "record/plan.h"

/** Moves the tracing event, if there is one, from the plan to @trace, which otherwise stays without a name. */
struct sm_error *sm_plan_take_trace(const struct sm_record_request *request, struct sm_record_plan *plan,
				    struct sm_event_spec *trace);

/** Puts it back into the configured plan, and adapts the other events to it. */
struct sm_error *sm_plan_put_trace(const struct sm_record_request *request, struct sm_record_plan *plan,
				   struct sm_event_spec trace);
