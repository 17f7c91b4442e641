#include "pt/stacks.h"

void sm_pt_stacks_set_chain(struct sm_pt_stacks *stacks, const uint64_t *callers, size_t count,
			    struct sm_perf_sample *sample)
{
	uint64_t context = 0;
	size_t size = 0;

	for (size_t i = 0; i <= count; i++) {
		uint64_t address = i ? callers[i - 1] : sample->ip;
		uint64_t needed = sm_pt_is_kernel(address) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;

		if (needed != context)
			stacks->chain[size++] = context = needed;
		stacks->chain[size++] = address;
	}
	sample->callchain = (struct sm_words){ (const uint8_t *)stacks->chain, size };
	sample->fields |= PERF_SAMPLE_CALLCHAIN;
}

void sm_pt_stacks_set_branches(struct sm_pt_stacks *stacks, const struct sm_pt_history *history, size_t ago, size_t max,
			       struct sm_perf_sample *sample)
{
	size_t count = sm_pt_history_branches(history, ago, stacks->branches, max);

	sample->branches = (struct sm_words){ (const uint8_t *)stacks->branches, 3 * count };
	sample->fields |= PERF_SAMPLE_BRANCH_STACK;
}

bool sm_pt_stacks_add(struct sm_pt_stacks *stacks, const struct sm_itrace *itrace, struct sm_pt_history *history,
		      bool kernel_is_traced, struct sm_perf_sample *sample)
{
	uint64_t callers[SM_ITRACE_MAX_STACK];
	size_t ago = 0, count = 0;

	if (sm_pt_is_kernel(sample->ip) && !kernel_is_traced) {
		/* The trace still shows how the thread came to enter the kernel. */
		callers[count++] = sm_pt_history_exit(history);
		if (!callers[0])
			return false;
	} else if (!sm_pt_history_find(history, sample->ip, &ago)) {
		return false;
	}
	if (itrace->added_chain && !sample->callchain.count) {
		count += sm_pt_history_callers(history, ago, callers + count, itrace->added_chain - count);
		sm_pt_stacks_set_chain(stacks, callers, count, sample);
	}
	if (itrace->added_branches && !sample->branches.count)
		sm_pt_stacks_set_branches(stacks, history, ago, itrace->added_branches, sample);
	return true;
}
