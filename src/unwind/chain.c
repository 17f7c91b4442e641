#include "unwind/chain.h"

static bool describes_frame_record(const struct sm_architecture *architecture, const struct sm_rule *rule)
{
	if (!rule->is_simple || rule->linking_count != 2 ||
	    rule->saved[1].offset != rule->saved[0].offset + (int)architecture->word)
		return false;
	/* On arm64 the rules go by sp even where there is a frame record. */
	return sm_architecture_has_link_register(architecture) ||
	       (rule->cfa_register == architecture->fp && rule->cfa_offset == -rule->saved[0].offset);
}

enum keeping {
	KEEPS_NONE,
	KEEPS_RECORD,
	KEEPS_CALLERS, /* it has no frame, and its caller is sure to have a record, as all of Go's have */
	IS_OUTERMOST,
};

static enum keeping keeping_of(const struct sm_inspection *inspection)
{
	const struct sm_deduction *deduction = &inspection->deduction;

	if (deduction->is_outermost)
		return IS_OUTERMOST;
	if (deduction->has_frame_record)
		return KEEPS_RECORD;
	return inspection->is_go && (deduction->is_frameless || deduction->has_switched) ? KEEPS_CALLERS : KEEPS_NONE;
}

/* Whether the code at @pc has its own frame record where the frame pointer points. */
static struct sm_error *find_keeping(const struct sm_chain *chain, const struct sm_walk *walk, struct sm_pc pc,
				     enum keeping *keeping)
{
	struct sm_inspection inspection;
	const struct sm_rule *rule;

	SM_TRY(sm_rules_find(chain->rules, walk->moment.space, pc.address - pc.is_return, &rule));
	*keeping = KEEPS_NONE;
	if (!rule || rule->kind == SM_RULE_NO_BINARY)
		return NULL;
	if (rule->kind == SM_RULE_OUTERMOST) {
		*keeping = IS_OUTERMOST;
	} else if (rule->kind == SM_RULE_GENERATED || describes_frame_record(walk->architecture, rule)) {
		*keeping = KEEPS_RECORD;
	} else if (rule->saved_count <= 1) { /* Go's rules never mention its frame pointer */
		SM_TRY(sm_inspect(chain->inspector, walk->moment, pc, &inspection));
		*keeping = keeping_of(&inspection);
	}
	return NULL;
}

/*
 * The place in the chain of the first frame record that the walk has not passed, or 0. That is where the walk's
 * frame pointer leads, unless the rules left that as it was in a callee.
 */
static size_t find_place(const struct sm_chain *chain, const struct sm_walk *walk)
{
	const struct sm_architecture *architecture = walk->architecture;
	uint64_t record = chain->sampled_fp, sp = walk->registers.values[architecture->sp], word;
	bool has_passed_fp =
		!sm_register_is_known(&walk->registers, architecture->fp) && chain->end == SM_UNWIND_OTHER_STACK;

	for (size_t place = 1; place < chain->words.count; place++) {
		bool is_copied = sm_stack_copy_read(&walk->stack, record + architecture->word, &word);

		has_passed_fp |= sm_register_is_known(&walk->registers, architecture->fp) &&
				 record == walk->registers.values[architecture->fp];
		if (!is_copied || record >= sp)
			return has_passed_fp && (!is_copied || chain->end == SM_UNWIND_OTHER_STACK) ? place : 0;
		sm_stack_copy_read(&walk->stack, record, &record);
	}
	return 0;
}

static struct sm_error *add_frame(struct sm_chain *chain, const struct sm_walk *walk, uint64_t address,
				  enum keeping *keeping)
{
	struct sm_pc pc = { sm_unsigned_address(walk->architecture, walk->moment.space, address), true };
	enum sm_return verdict;
	uint64_t target;

	SM_TRY(sm_inspect_return(chain->inspector, walk->moment, pc.address, (struct sm_pc){ 0 }, &verdict));
	if (verdict == SM_RETURN_NO_CODE) {
		*keeping = KEEPS_NONE;
		return NULL;
	}
	/* The function that owns this record is not in the chain. The call tells which it is, if that is direct. */
	if (*keeping == KEEPS_CALLERS) {
		SM_TRY(sm_inspect_call_target(chain->inspector, walk->moment, pc.address, &target));
		chain->frames[chain->count++] = (struct sm_unwound_frame){ target ?: SM_UNKNOWN_CODE };
	}
	pc.is_return = verdict != SM_RETURN_NO_CALL;
	chain->frames[chain->count++] = (struct sm_unwound_frame){ pc.address, pc.is_return };
	return find_keeping(chain, walk, pc, keeping);
}

/* A function that keeps no frame pointer is the last: the record that the kernel read next may skip its callers. */
struct sm_error *sm_chain_follow(struct sm_chain *chain, const struct sm_walk *walk)
{
	size_t place = find_place(chain, walk), walked = chain->count, count = chain->words.count;
	enum keeping keeping;

	if (!place)
		return NULL;
	SM_TRY(find_keeping(chain, walk, sm_walk_pc(walk), &keeping));
	count -= !sm_word(&chain->words, count - 1);
	while ((keeping == KEEPS_RECORD || keeping == KEEPS_CALLERS) && place < count &&
	       chain->count + 1 < chain->capacity)
		SM_TRY(add_frame(chain, walk, sm_word(&chain->words, place++), &keeping));

	/* A coroutine's first function returns to where no call ends. */
	bool is_at_entry = chain->count > walked && place == count && !chain->frames[chain->count - 1].is_return;
	if (keeping == IS_OUTERMOST || is_at_entry)
		chain->end = SM_UNWIND_WHOLE;
	return NULL;
}
