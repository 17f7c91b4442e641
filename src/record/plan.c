#include <errno.h>

#include "record/planning.h"
#include "record/trace_plan.h"

enum { TRIAL_PERIOD = 1000003 };

struct sm_error *sm_record_plan_make(const struct sm_record_request *request, struct sm_record_plan *plan)
{
	if (request->opts->frequency && request->opts->period)
		return sm_error_new(SM_ERROR_USAGE, "give a frequency (-F) or a period (-c), not both");
	SM_TRY(sm_plan_choose(request, plan));

	struct sm_event_spec trace;
	SM_TRY(sm_plan_take_trace(request, plan, &trace));
	SM_TRY(sm_plan_arrange(request, plan));
	SM_TRY(sm_plan_configure(request, plan));
	return sm_plan_put_trace(request, plan, trace);
}

void sm_record_plan_clear(struct sm_record_plan *plan)
{
	sm_event_list_clear(&plan->events);
}

size_t sm_group_size(const struct sm_event_list *list, size_t leader)
{
	size_t end = leader + 1;

	while (end < list->specs.count && list->specs.items[end].leader == leader)
		end++;
	return end - leader;
}

int sm_plan_try_group(const struct sm_kernel *kernel, const struct sm_event_spec *specs, size_t count, bool sampling,
		      size_t *failed)
{
	SM_AUTO_FREE int *fds = calloc(count, sizeof(*fds));
	int result = fds ? 0 : -ENOMEM;
	size_t opened = 0;

	while (!result && opened < count) {
		struct perf_event_attr attr = specs[opened].attr;

		/* Drivers check whether a group fits by its enabled members. */
		attr.disabled = !opened;
		attr.freq = attr.precise_ip = attr.aux_output = 0;
		attr.aux_sample_size = 0;
		attr.sample_period = sampling ? TRIAL_PERIOD : 0;
		fds[opened] = kernel->open(&attr, 0, -1, opened ? fds[0] : -1, 0);
		result = SM_MIN(fds[opened], 0);
		opened += !result;
	}
	*failed = opened;
	while (opened--)
		kernel->close(fds[opened]);
	return result;
}

bool sm_is_cycles(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE && (attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
}

bool sm_is_software(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
	       attr->type == PERF_TYPE_BREAKPOINT;
}

bool sm_same_counter(const struct sm_event_spec *a, const struct sm_event_spec *b)
{
	const struct perf_event_attr *x = &a->attr, *y = &b->attr;

	return x->type == y->type && x->config == y->config && x->config1 == y->config1 && x->config2 == y->config2 &&
	       x->bp_type == y->bp_type && x->exclude_user == y->exclude_user && x->exclude_kernel == y->exclude_kernel;
}
