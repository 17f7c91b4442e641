#include "pmu/spec.h"

void sm_event_list_clear(struct sm_event_list *list)
{
	sm_vec_clear(&list->specs);
	sm_arena_clear(&list->arena);
}

const struct sm_pmu *sm_event_scarce_pmu(const struct sm_event_spec *spec)
{
	return spec->pmu && (spec->pmu->is_core || spec->pmu->is_uncore) ? spec->pmu : NULL;
}

bool sm_event_is_cycles(const struct sm_event_spec *spec)
{
	return spec->generic && !strcmp(spec->generic, "cycles");
}

bool sm_events_count_alike(const struct sm_event_spec *a, const struct sm_event_spec *b)
{
	const struct perf_event_attr *x = &a->attr, *y = &b->attr;

	return a->tool == b->tool && x->type == y->type && x->config == y->config && x->config1 == y->config1 &&
	       x->config2 == y->config2 && x->bp_type == y->bp_type && x->exclude_user == y->exclude_user &&
	       x->exclude_kernel == y->exclude_kernel && x->exclude_idle == y->exclude_idle &&
	       x->exclude_host == y->exclude_host && x->exclude_guest == y->exclude_guest;
}

bool sm_event_is_software(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
	       attr->type == PERF_TYPE_BREAKPOINT;
}

bool sm_event_is_fault(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_PAGE_FAULTS || attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN);
}

bool sm_event_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool sm_event_is_in_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}
