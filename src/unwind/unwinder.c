#include "unwind/unwinder.h"

#include "unwind/chain.h"
#include "unwind/rules.h"

enum {
	MOST_FRAMES = 8192,	      /* the largest copy holds no more return addresses */
	ARM64_SIGNAL_REGISTERS = 312, /* past siginfo, and in ucontext past the fault address */
	DOUBTED_BYTES = 1024,
	LARGEST_COPY = 60000, /* at least: a copy gets what the rest of a 64 KB record leaves */
};

/* A step that went on; the others are the ways to end. */
#define STEPPED SM_UNWIND_END_COUNT
/* A step that needs registers which the walk has forgotten. */
#define NEEDS_FULL_WALK (SM_UNWIND_END_COUNT + 1)

struct sm_unwinder {
	const struct sm_architecture *architecture; /* NULL if it cannot be unwound */
	struct sm_rules *rules;
	struct sm_unwound_frame frames[MOST_FRAMES];
};

struct walk {
	const struct sm_architecture *architecture;
	struct sm_stack_copy stack;
	struct sm_registers registers;
	bool was_interrupted; /* at pc; otherwise pc is a return address */
	bool sp_is_guessed;
	bool is_fast; /* it may forget the registers that simple rules do not need */
	bool has_forgotten;
};

struct sm_error *sm_unwinder_new(const char *arch, uint64_t register_mask, struct sm_known_rules *known,
				 struct sm_unwinder **out)
{
	SM_TRY_ALLOC(*out = calloc(1, sizeof(**out)));
	(*out)->architecture = sm_architecture_find(arch, register_mask);
	return sm_rules_new((*out)->architecture, known, &(*out)->rules);
}

/* Pointer authentication signs a return address in the bits above the address space, whose size is not recorded. */
static uint64_t unsigned_address(const struct sm_architecture *architecture, const struct sm_space *space,
				 uint64_t address)
{
	static const unsigned address_bits[] = { 48, 47, 42, 39 };

	if (!sm_architecture_has_link_register(architecture) || !(address >> 39))
		return address;
	for (size_t i = 0; i < SM_COUNT(address_bits); i++)
		if (sm_space_find(space, address & ((1ULL << address_bits[i]) - 1)))
			return address & ((1ULL << address_bits[i]) - 1);
	return address;
}

static const struct sm_saved *saved_register(const struct sm_rule *rule, unsigned number)
{
	for (const struct sm_saved *saved = rule->saved; saved < rule->saved + rule->saved_count; saved++)
		if (saved->number == number)
			return saved;
	return NULL;
}

static bool frame_address(const struct walk *walk, const struct sm_rule *rule, uint64_t *cfa)
{
	const struct sm_architecture *architecture = walk->architecture;

	if (rule->cfa.count)
		return sm_expression_evaluate(rule->cfa, &walk->registers, &walk->stack, 0, cfa);
	if (walk->sp_is_guessed && rule->cfa_register == architecture->sp) {
		const struct sm_saved *record = saved_register(rule, architecture->fp);

		*cfa = walk->registers.values[architecture->fp] - (uint64_t)(record ? record->offset : 0);
		return record;
	}
	if (!sm_register_is_known(&walk->registers, rule->cfa_register))
		return false;
	*cfa = walk->registers.values[rule->cfa_register] + (uint64_t)rule->cfa_offset;
	return true;
}

/* What step_by_rule() does, for a simple rule and the usual case. False, with nothing done, for any other. */
static inline bool step_fast(struct walk *walk, const struct sm_rule *rule)
{
	const struct sm_architecture *architecture = walk->architecture;
	struct sm_registers *registers = &walk->registers;
	uint64_t cfa = registers->values[rule->cfa_register] + (uint64_t)rule->cfa_offset, link;
	uint64_t fp = registers->values[architecture->fp], known = registers->known & 1ULL << architecture->fp;

	if (!rule->linking_count || walk->sp_is_guessed || !sm_register_is_known(registers, rule->cfa_register) ||
	    cfa <= registers->values[architecture->sp])
		return false;

	const struct sm_saved *last = &rule->saved[rule->linking_count - 1];
	if (last->number != architecture->link ||
	    !sm_stack_copy_read(&walk->stack, cfa + (uint64_t)last->offset, &link))
		return false;
	if (last != rule->saved) {
		if (!sm_stack_copy_read(&walk->stack, cfa + (uint64_t)rule->saved[0].offset, &fp))
			return false;
		known = 1ULL << architecture->fp;
	}
	registers->known = known;
	registers->values[architecture->fp] = fp;
	sm_register_set(registers, architecture->sp, cfa);
	sm_register_set(registers, architecture->pc, link);
	walk->was_interrupted = false;
	walk->has_forgotten = true;
	return true;
}

static enum sm_unwind_end step_by_rule(struct walk *walk, const struct sm_rule *rule)
{
	const struct sm_architecture *architecture = walk->architecture;
	struct sm_registers *registers = &walk->registers;
	uint64_t cfa, values[SM_REGISTER_COUNT], restored = 0, lost = 0, sp = registers->values[architecture->sp];

	if (!frame_address(walk, rule, &cfa))
		return rule->cfa.count ? SM_UNWIND_OUT_OF_STACK : SM_UNWIND_NO_RULES;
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
	walk->sp_is_guessed = false;
	return STEPPED;
}

/* arm64's signal trampoline has no usable rules. It is known by its frame record, which repeats the saved x29, x30. */
static bool step_over_arm64_signal(struct walk *walk, uint64_t record_fp, uint64_t record_link)
{
	const struct sm_architecture *architecture = walk->architecture;
	uint64_t saved = walk->registers.values[architecture->sp] + ARM64_SIGNAL_REGISTERS;
	struct sm_registers interrupted = { .known = (1ULL << SM_REGISTER_COUNT) - 1 };

	if (walk->was_interrupted || walk->sp_is_guessed ||
	    walk->registers.values[architecture->fp] < saved + sizeof(interrupted.values))
		return false;
	for (size_t i = 0; i < SM_REGISTER_COUNT; i++)
		if (!sm_stack_copy_read(&walk->stack, saved + 8 * i, &interrupted.values[i]))
			return false;
	if (interrupted.values[architecture->fp] != record_fp || interrupted.values[architecture->link] != record_link)
		return false;
	walk->registers = interrupted;
	walk->was_interrupted = true;
	return true;
}

static enum sm_unwind_end step_by_frame_pointer(struct walk *walk)
{
	const struct sm_architecture *architecture = walk->architecture;
	struct sm_registers *registers = &walk->registers;
	bool has_link = sm_architecture_has_link_register(architecture);
	uint64_t caller_fp, caller_pc;

	if (!sm_register_is_known(registers, architecture->fp))
		return SM_UNWIND_NO_RULES;

	uint64_t fp = registers->values[architecture->fp];
	if (!fp)
		return SM_UNWIND_WHOLE;
	if (fp < registers->values[architecture->sp] || fp % 8)
		return SM_UNWIND_NO_RULES;
	if (!sm_stack_copy_read(&walk->stack, fp, &caller_fp) || !sm_stack_copy_read(&walk->stack, fp + 8, &caller_pc))
		return fp - walk->stack.start < (1 << 23) ? SM_UNWIND_OUT_OF_STACK : SM_UNWIND_NO_RULES;
	if (has_link && step_over_arm64_signal(walk, caller_fp, caller_pc))
		return STEPPED;
	registers->known = 0;
	sm_register_set(registers, architecture->fp, caller_fp);
	sm_register_set(registers, architecture->pc, caller_pc);
	sm_register_set(registers, architecture->sp, fp + 16);
	walk->was_interrupted = false;
	walk->sp_is_guessed = has_link; /* arm64 may keep locals above the frame record */
	return STEPPED;
}

static enum sm_unwind_end step(struct walk *walk, const struct sm_rule *rule)
{
	bool has_link = sm_architecture_has_link_register(walk->architecture);

	if (walk->is_fast && rule->is_simple && step_fast(walk, rule))
		return STEPPED;
	if (walk->has_forgotten && rule->kind == SM_RULE_DESCRIBED && !rule->is_simple)
		return NEEDS_FULL_WALK;
	if (rule->kind == SM_RULE_OUTERMOST)
		return SM_UNWIND_WHOLE;
	if (rule->kind == SM_RULE_DESCRIBED && !(has_link && rule->is_signal_frame))
		return step_by_rule(walk, rule);
	/* x86 code rarely keeps a frame pointer, and following a stale one would skip callers unnoticed. */
	return rule->kind == SM_RULE_NO_BINARY && !has_link ? SM_UNWIND_NO_RULES : step_by_frame_pointer(walk);
}

/*
 * Outermost frames clear the frame pointer, but code that keeps none may have a zero there too. Only then is there
 * still a return address further up the stack.
 */
static struct sm_error *doubt_end(struct sm_rules *rules, const struct sm_space *space, const struct walk *walk,
				  enum sm_unwind_end *end)
{
	uint64_t sp = walk->registers.values[walk->architecture->sp], word;

	for (uint64_t at = sp; at - sp < DOUBTED_BYTES && sm_stack_copy_read(&walk->stack, at, &word); at += 8) {
		const struct sm_rule *call, *after;

		word = unsigned_address(walk->architecture, space, word);
		SM_TRY(sm_rules_find(rules, space, word - 1, &call));
		SM_TRY(sm_rules_find(rules, space, word, &after));
		if (call && after && call->kind == SM_RULE_DESCRIBED && after->kind == SM_RULE_DESCRIBED) {
			*end = SM_UNWIND_NO_RULES;
			break;
		}
	}
	return NULL;
}

/* A function that keeps no frame pointer is the last: the record that the kernel read next may skip its callers. */
static struct sm_error *follow_chain(struct sm_unwinder *unwinder, const struct sm_unwind_start *start,
				     const struct walk *walk, const struct sm_rule *rule, struct sm_unwound *unwound)
{
	const struct sm_architecture *architecture = unwinder->architecture;
	struct sm_registers sampled;

	sm_registers_of_sample(architecture, start->sample, start->register_mask, &sampled);
	if (!sm_rule_keeps_frame_pointer(architecture, rule) ||
	    !sm_register_is_known(&walk->registers, architecture->fp))
		return NULL;

	size_t place = sm_frame_chain_place(&start->chain, &walk->stack, sampled.values[architecture->fp],
					    walk->registers.values[architecture->fp]);
	if (!place)
		return NULL;
	for (; place < start->chain.count && unwound->count < MOST_FRAMES; place++) {
		uint64_t pc = unsigned_address(architecture, start->space, sm_word(&start->chain, place));

		SM_TRY(sm_rules_find(unwinder->rules, start->space, pc - 1, &rule));
		if (!rule)
			return NULL;
		unwinder->frames[unwound->count++] = (struct sm_unwound_frame){ pc, true };
		if (!sm_rule_keeps_frame_pointer(architecture, rule))
			break;
	}
	if (rule->kind == SM_RULE_OUTERMOST)
		unwound->end = SM_UNWIND_WHOLE;
	return NULL;
}

static struct sm_error *walk_up(struct sm_unwinder *unwinder, const struct sm_unwind_start *start, bool is_fast,
				struct sm_unwound *unwound)
{
	const struct sm_architecture *architecture = unwinder->architecture;
	struct walk walk = { .architecture = architecture, .was_interrupted = true, .is_fast = is_fast };
	const struct sm_rule *rule;
	enum sm_unwind_end end;
	size_t count = 0;

	sm_registers_of_sample(architecture, start->sample, start->register_mask, &walk.registers);
	if (!sm_register_is_known(&walk.registers, architecture->pc) ||
	    !sm_register_is_known(&walk.registers, architecture->sp))
		return NULL;
	walk.stack = (struct sm_stack_copy){ walk.registers.values[architecture->sp], start->sample->stack };
	do {
		uint64_t pc = unsigned_address(architecture, start->space, walk.registers.values[architecture->pc]);
		bool is_return = !walk.was_interrupted;

		SM_TRY(sm_rules_find(unwinder->rules, start->space, pc - is_return, &rule));
		if (rule || !count)
			unwinder->frames[count++] = (struct sm_unwound_frame){ pc, is_return };
		end = rule ? step(&walk, rule) : pc ? SM_UNWIND_NO_RULES : SM_UNWIND_WHOLE;
		if (end == SM_UNWIND_WHOLE && rule && rule->kind != SM_RULE_OUTERMOST && !walk.sp_is_guessed)
			SM_TRY(doubt_end(unwinder->rules, start->space, &walk, &end));
		if (end == STEPPED && walk.was_interrupted) /* a handler "returns" to a trampoline's start */
			unwinder->frames[count - 1].is_return = false;
	} while (end == STEPPED && count < MOST_FRAMES);
	unwound->count = count;
	unwound->end = end == STEPPED ? SM_UNWIND_NO_RULES : end;
	if (end == SM_UNWIND_WHOLE || end >= STEPPED || !rule || !start->chain.count)
		return NULL;
	return follow_chain(unwinder, start, &walk, rule, unwound);
}

/* Tells apart the stacks that a larger copy would have made whole. */
static enum sm_unwind_end explain(enum sm_unwind_end end, const struct sm_unwind_start *start)
{
	size_t copied = sm_cursor_left(&start->sample->stack);

	if (end == SM_UNWIND_WHOLE || end == SM_UNWIND_UNSUPPORTED)
		return end;
	if (start->copy_size && !copied)
		return SM_UNWIND_NO_STACK;
	if (end != SM_UNWIND_OUT_OF_STACK)
		return end;
	if (copied >= LARGEST_COPY)
		return SM_UNWIND_OUT_OF_LARGEST_STACK;
	return copied < start->copy_size ? SM_UNWIND_SHORT_COPY : end;
}

struct sm_error *sm_unwind(struct sm_unwinder *unwinder, const struct sm_unwind_start *start,
			   struct sm_unwound *unwound)
{
	*unwound = (struct sm_unwound){ .frames = unwinder->frames, .end = SM_UNWIND_UNSUPPORTED };
	if (!unwinder->architecture || start->sample->regs_abi != PERF_SAMPLE_REGS_ABI_64)
		return NULL;
	SM_TRY(walk_up(unwinder, start, true, unwound));
	if (unwound->end == NEEDS_FULL_WALK)
		SM_TRY(walk_up(unwinder, start, false, unwound));
	unwound->end = explain(unwound->end, start);
	return NULL;
}

struct sm_error *sm_unwind_leaf_caller(struct sm_unwinder *unwinder, const struct sm_unwind_start *start,
				       uint64_t address, uint64_t *caller)
{
	const struct sm_architecture *architecture = unwinder->architecture;
	struct sm_registers registers;
	const struct sm_rule *rule;

	*caller = 0;
	if (!architecture || !sm_architecture_has_link_register(architecture))
		return NULL;
	sm_registers_of_sample(architecture, start->sample, start->register_mask, &registers);
	SM_TRY(sm_rules_find(unwinder->rules, start->space, address, &rule));
	if (rule && rule->kind == SM_RULE_DESCRIBED && !saved_register(rule, architecture->link) &&
	    sm_register_is_known(&registers, architecture->link))
		*caller = unsigned_address(architecture, start->space, registers.values[architecture->link]);
	return NULL;
}

void sm_unwinder_free(struct sm_unwinder *unwinder)
{
	if (unwinder)
		sm_rules_free(unwinder->rules);
	free(unwinder);
}
