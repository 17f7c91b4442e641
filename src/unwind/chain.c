#include "unwind/chain.h"

bool sm_rule_keeps_frame_pointer(const struct sm_architecture *architecture, const struct sm_rule *rule)
{
	/* Code with no rules is followed by its frame pointers inside the copy too. */
	if (rule->kind != SM_RULE_DESCRIBED)
		return rule->kind == SM_RULE_UNDESCRIBED || rule->kind == SM_RULE_GENERATED;
	if (!rule->is_simple || rule->linking_count != 2 ||
	    rule->saved[1].offset != rule->saved[0].offset + (int)architecture->word)
		return false;
	/* On arm64 the rules go by sp even where there is a frame record. */
	return sm_architecture_has_link_register(architecture) ||
	       (rule->cfa_register == architecture->fp && rule->cfa_offset == -rule->saved[0].offset);
}

size_t sm_frame_chain_place(const struct sm_words *chain, const struct sm_stack_copy *stack, uint64_t sampled_fp,
			    uint64_t record)
{
	for (size_t place = 1; place < chain->count; place++) {
		if (sampled_fp == record)
			return place;
		if (!sm_stack_copy_read(stack, sampled_fp, &sampled_fp))
			break;
	}
	return 0;
}
