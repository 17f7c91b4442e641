/* Goes past the end of a stack copy along the frame pointers that the kernel followed, as far as they can be trusted.
 */
#pragma once

#include "unwind/rules.h"

/** Whether code under @rule has its own frame record where the frame pointer points. */
bool sm_rule_keeps_frame_pointer(const struct sm_architecture *architecture, const struct sm_rule *rule);

/**
 * @chain has the sampled address, then the return address in each frame record. Gives the place there of the return
 * address in the frame record at @record, which @stack does not hold. 0 if the kernel's walk from @sampled_fp did not
 * come to that record.
 */
size_t sm_frame_chain_place(const struct sm_words *chain, const struct sm_stack_copy *stack, uint64_t sampled_fp,
			    uint64_t record);
