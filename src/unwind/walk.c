#include "unwind/walk.h"

#include <dwarf.h>

enum { LARGEST_FRAME = 1 << 23 };

/* Pointer authentication signs a return address in the bits above the address space, whose size is not recorded. */
uint64_t sm_unsigned_address(const struct sm_architecture *architecture, const struct sm_space *space, uint64_t address)
{
	static const unsigned address_bits[] = { 48, 47, 42, 39 };

	if (!sm_architecture_has_link_register(architecture) || !(address >> 39))
		return address;
	for (size_t i = 0; i < SM_COUNT(address_bits); i++)
		if (sm_space_find(space, address & ((1ULL << address_bits[i]) - 1)))
			return address & ((1ULL << address_bits[i]) - 1);
	return address;
}

static bool frame_address(const struct sm_walk *walk, const struct sm_rule *rule, uint64_t *cfa)
{
	const struct sm_architecture *architecture = walk->architecture;

	if (rule->cfa.count)
		return sm_expression_evaluate(rule->cfa, &walk->registers, &walk->stack, 0, cfa);
	if (walk->sp_is_guessed && rule->cfa_register == architecture->sp) {
		const struct sm_saved *record = sm_rule_saved(rule, architecture->fp);

		*cfa = walk->registers.values[architecture->fp] - (uint64_t)(record ? record->offset : 0);
		return record;
	}
	if (!sm_register_is_known(&walk->registers, rule->cfa_register))
		return false;
	*cfa = walk->registers.values[rule->cfa_register] + (uint64_t)rule->cfa_offset;
	return true;
}

enum sm_unwind_end sm_step_to_frame(struct sm_walk *walk, const struct sm_rule *rule, uint64_t cfa)
{
	const struct sm_architecture *architecture = walk->architecture;
	struct sm_registers *registers = &walk->registers;
	uint64_t values[SM_REGISTER_COUNT], restored = 0, lost = rule->lost, sp = registers->values[architecture->sp];

	for (const struct sm_saved *saved = rule->saved; saved < rule->saved + rule->saved_count; saved++) {
		uint64_t *value = &values[saved->number], bit = 1ULL << saved->number;

		*value = cfa + (uint64_t)saved->offset;
		if (saved->where.count && !sm_expression_evaluate(saved->where, registers, &walk->stack, cfa, value))
			lost |= bit;
		else if (saved->is_value || sm_stack_copy_read(&walk->stack, *value, value))
			restored |= bit;
		else if (*value >= walk->stack.start || saved->number == architecture->pc)
			lost |= bit; /* whereas one that was saved below sp has been popped already */
	}
	if (!rule->is_signal_frame && !(restored >> architecture->link & 1) && cfa - sp > LARGEST_FRAME)
		return SM_UNWIND_OTHER_STACK;
	if (lost >> architecture->link & 1)
		return SM_UNWIND_OUT_OF_STACK;

	bool link_holds = restored >> architecture->link & 1 || (sm_architecture_has_link_register(architecture) &&
								 sm_register_is_known(registers, architecture->link));
	if (!link_holds || (!rule->is_signal_frame && (cfa < sp || (cfa == sp && !walk->was_interrupted))))
		return SM_UNWIND_NO_RULES;
	registers->known = ((registers->known & architecture->preserved) | restored) & ~lost;
	sm_register_set(registers, architecture->sp, cfa);
	for (; restored; restored &= restored - 1)
		registers->values[__builtin_ctzll(restored)] = values[__builtin_ctzll(restored)];
	sm_register_set(registers, architecture->pc, registers->values[architecture->link]);
	if (sm_architecture_has_link_register(architecture))
		registers->known &= ~(1ULL << architecture->link);
	walk->was_interrupted = rule->is_signal_frame;
	walk->sp_is_guessed = walk->is_planted = false;
	return SM_STEPPED;
}

bool sm_walk_needs_red_zone(const struct sm_walk *walk, const struct sm_rule *rule)
{
	const Dwarf_Op *ops = rule->cfa.ops;

	return !walk->callee.address && rule->cfa.count > 1 && ops[0].atom == DW_OP_breg0 + walk->architecture->sp &&
	       (int64_t)ops[0].number < 0 && ops[1].atom == DW_OP_deref;
}

enum sm_unwind_end sm_step_by_rule(struct sm_walk *walk, const struct sm_rule *rule)
{
	uint64_t cfa;

	if (walk->has_forgotten && !rule->is_simple)
		return SM_NEEDS_FULL_WALK;
	if (!frame_address(walk, rule, &cfa))
		return rule->cfa.count && !sm_walk_needs_red_zone(walk, rule) ? SM_UNWIND_OUT_OF_STACK
									      : SM_UNWIND_NO_RULES;
	return sm_step_to_frame(walk, rule, cfa);
}

enum sm_unwind_end sm_step_by_frame_pointer(struct sm_walk *walk)
{
	const struct sm_architecture *architecture = walk->architecture;
	struct sm_registers *registers = &walk->registers;
	uint64_t caller_fp, caller_pc, word = architecture->word;

	if (!sm_register_is_known(registers, architecture->fp))
		return SM_UNWIND_NO_RULES;

	uint64_t fp = registers->values[architecture->fp];
	if (!fp)
		return SM_UNWIND_WHOLE;
	if (fp < registers->values[architecture->sp] || fp % word)
		return SM_UNWIND_NO_RULES;
	if (!sm_stack_copy_read(&walk->stack, fp, &caller_fp) ||
	    !sm_stack_copy_read(&walk->stack, fp + word, &caller_pc))
		return fp - walk->stack.start < LARGEST_FRAME ? SM_UNWIND_OUT_OF_STACK : SM_UNWIND_NO_RULES;
	registers->known = 0;
	sm_register_set(registers, architecture->fp, caller_fp);
	sm_register_set(registers, architecture->pc, caller_pc);
	sm_register_set(registers, architecture->sp, fp + 2 * word);
	walk->was_interrupted = walk->is_planted = false;
	walk->sp_is_guessed = sm_architecture_has_link_register(architecture); /* locals may lie above the record */
	return SM_STEPPED;
}
