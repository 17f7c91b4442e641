/* Lays a thread's history out as the call chain and branch stack of a sample. */
#pragma once

#include "perfdata/record.h"
#include "pt/history.h"
#include "pt/itrace.h"

/** What a sample's stacks point to, until the next sample. */
struct sm_pt_stacks {
	uint64_t chain[2 * (SM_ITRACE_MAX_STACK + 1)];
	uint64_t branches[3 * SM_ITRACE_MAX_STACK];
};

/** The sample's own address, then @count @callers, with a context marker before each change of mode. */
void sm_pt_stacks_set_chain(struct sm_pt_stacks *stacks, const uint64_t *callers, size_t count,
			    struct sm_perf_sample *sample);

void sm_pt_stacks_set_branches(struct sm_pt_stacks *stacks, const struct sm_pt_history *history, size_t ago, size_t max,
			       struct sm_perf_sample *sample);

/** Gives a recorded @sample the stacks that @itrace adds and it lacks. False if the trace does not show its event. */
bool sm_pt_stacks_add(struct sm_pt_stacks *stacks, const struct sm_itrace *itrace, struct sm_pt_history *history,
		      bool kernel_is_traced, struct sm_perf_sample *sample);

static inline bool sm_pt_stacks_are_wanted(const struct sm_itrace *itrace, const struct sm_perf_sample *sample)
{
	return (itrace->added_chain && !sample->callchain.count) || (itrace->added_branches && !sample->branches.count);
}
