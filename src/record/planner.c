#include "record/planner.h"

#include "record/plan_steps.h"

struct sm_error *sm_record_plan_make(const struct sm_record_request *request, struct sm_record_plan *plan)
{
	*plan = (struct sm_record_plan){ 0 };
	if (request->opts->frequency && request->opts->period)
		return sm_error_new(SM_ERROR_USAGE, "give a frequency (-F) or a period (-c), not both");
	SM_TRY(sm_plan_choose(request, plan));

	struct sm_event_spec trace;
	SM_TRY(sm_plan_take_trace(request, plan, &trace));
	SM_TRY(sm_plan_arrange(request, plan));
	SM_TRY(sm_plan_configure(request, plan, trace.name));
	return sm_plan_put_trace(request, plan, trace);
}

void sm_record_plan_clear(struct sm_record_plan *plan)
{
	sm_event_list_clear(&plan->events);
}
