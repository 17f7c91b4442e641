#include "unwind/unwinder.h"

#include "unwind/careful_step.h"
#include "unwind/chain.h"

enum {
	MOST_FRAMES = 8192,   /* the largest copy holds no more return addresses */
	LARGEST_COPY = 60000, /* at least: a copy gets what the rest of a 64 KB record leaves */
	LARGEST_SIGNAL_FRAME = 1 << 15,
};

/* What it takes to unwind the processes of one word size. */
struct tools {
	const struct sm_architecture *architecture; /* NULL if they cannot be unwound */
	struct sm_rules *rules;			    /* made when first needed */
	struct sm_inspector *inspector;		    /* likewise */
};

struct sm_unwinder {
	struct sm_known_rules *known;
	struct tools wide, narrow;
	struct sm_unwound_frame frames[MOST_FRAMES];
};

/* Most stacks are done after the first; each later one is slower. */
enum pace {
	FAST,	 /* believes unwind tables, and follows only sp, fp and pc */
	FULL,	 /* follows all registers */
	CAREFUL, /* also checks what the tables give */
};

struct sm_error *sm_unwinder_new(const char *arch, uint64_t register_mask, struct sm_known_rules *known,
				 struct sm_unwinder **out)
{
	SM_TRY_ALLOC(*out = calloc(1, sizeof(**out)));
	(*out)->known = known;
	(*out)->wide.architecture = sm_architecture_find(arch, register_mask);
	(*out)->narrow.architecture = sm_architecture_find_32(arch, register_mask);
	return sm_rules_new((*out)->wide.architecture, known, &(*out)->wide.rules);
}

static struct sm_error *need_inspector(struct tools *tools)
{
	return tools->inspector ? NULL : sm_inspector_new(tools->architecture, tools->rules, &tools->inspector);
}

/* What sm_step_by_rule() does, for a simple rule and the usual case. False, with nothing done, for any other. */
static inline bool step_fast(struct sm_walk *walk, const struct sm_rule *rule)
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
	walk->was_interrupted = walk->is_planted = false;
	walk->has_forgotten = true;
	return true;
}

static struct sm_error *step(struct tools *tools, struct sm_walk *walk, const struct sm_rule *rule, enum pace pace,
			     enum sm_unwind_end *end)
{
	*end = rule ? SM_UNWIND_WHOLE : SM_UNWIND_NO_CODE;
	if (!rule || rule->kind == SM_RULE_OUTERMOST)
		return NULL;
	if (pace != CAREFUL && sm_step_can_use(walk, rule)) {
		*end = sm_step_by_rule(walk, rule);
		return NULL;
	}
	SM_TRY(need_inspector(tools));
	return sm_step_carefully(tools->inspector, walk, rule, end);
}

/* A handler may run on a stack of its own. Else the interrupted frame lies just above it. */
static bool has_left_signal_stack(const struct sm_walk *walk, uint64_t handler_sp)
{
	uint64_t sp = walk->registers.values[walk->architecture->sp];

	return sp - handler_sp > LARGEST_SIGNAL_FRAME && sp - walk->stack.start >= sm_cursor_left(&walk->stack.bytes);
}

struct outcome {
	struct sm_unwound *unwound;
	bool has_believed; /* some step went by a table, unchecked */
	bool is_at_outermost;
};

static struct sm_error *walk_up(struct sm_unwinder *unwinder, struct tools *tools, const struct sm_unwind_start *start,
				enum pace pace, struct outcome *outcome)
{
	const struct sm_architecture *architecture = tools->architecture;
	struct sm_walk walk = { architecture, { start->space, start->time }, .was_interrupted = true };
	enum sm_unwind_end end = SM_STEPPED;
	const struct sm_rule *rule = NULL;
	bool has_left_stack = false;
	size_t count = 0;

	sm_registers_of_sample(architecture, start->sample, start->register_mask, &walk.registers);
	if (!sm_register_is_known(&walk.registers, architecture->pc) ||
	    !sm_register_is_known(&walk.registers, architecture->sp))
		return NULL;
	walk.stack = (struct sm_stack_copy){ walk.registers.values[architecture->sp], start->sample->stack,
					     architecture->word };
	while (end == SM_STEPPED && count < MOST_FRAMES) {
		uint64_t sp = walk.registers.values[architecture->sp];
		struct sm_pc pc = sm_walk_pc(&walk);

		SM_TRY(sm_rules_find(tools->rules, start->space, pc.address - pc.is_return, &rule));
		if (rule || !count)
			unwinder->frames[count++] = (struct sm_unwound_frame){ pc.address, pc.is_return };
		if (pace == FAST && rule && rule->is_simple && step_fast(&walk, rule)) {
			walk.callee = pc;
			continue;
		}
		if (has_left_stack) {
			end = SM_UNWIND_OTHER_STACK;
			break;
		}
		SM_TRY(step(tools, &walk, rule, pace, &end));
		outcome->has_believed |= end == SM_STEPPED && rule->kind == SM_RULE_DESCRIBED;
		walk.callee = pc;
		if (end == SM_STEPPED && walk.was_interrupted && !walk.is_planted) {
			unwinder->frames[count - 1].is_return = false; /* a handler "returns" to a trampoline's start */
			has_left_stack = has_left_signal_stack(&walk, sp);
		}
	}
	outcome->has_believed |= walk.has_forgotten;
	outcome->is_at_outermost = end == SM_UNWIND_WHOLE && (rule->kind == SM_RULE_OUTERMOST || walk.is_at_entry);
	outcome->unwound->count = count;
	outcome->unwound->end = end == SM_STEPPED ? SM_UNWIND_NO_RULES : end;
	if (end == SM_UNWIND_WHOLE || end >= SM_STEPPED || !rule || !start->chain.count)
		return NULL;

	struct sm_registers sampled;
	sm_registers_of_sample(architecture, start->sample, start->register_mask, &sampled);
	SM_TRY(need_inspector(tools));

	struct sm_chain chain = { tools->rules,	    tools->inspector,
				  start->chain,	    sampled.values[architecture->fp],
				  unwinder->frames, count,
				  MOST_FRAMES,	    end };
	SM_TRY(sm_chain_follow(&chain, &walk));
	outcome->unwound->count = chain.count;
	outcome->unwound->end = chain.end;
	outcome->is_at_outermost = outcome->unwound->end == SM_UNWIND_WHOLE;
	return NULL;
}

/* Tables can be wrong, and say nothing of where a coroutine starts. Either shows in how a walk ends. */
static struct sm_error *is_doubtful(struct tools *tools, const struct sm_unwind_start *start,
				    const struct outcome *outcome, bool *doubtful)
{
	const struct sm_unwound *unwound = outcome->unwound;
	enum sm_return verdict;

	*doubtful =
		unwound->count && !outcome->is_at_outermost && unwound->end != SM_UNWIND_NO_BINARY &&
		(outcome->has_believed || unwound->end == SM_UNWIND_NO_RULES || unwound->end == SM_UNWIND_OTHER_STACK);
	if (!*doubtful || unwound->end != SM_UNWIND_OUT_OF_STACK)
		return NULL;

	/* Most cut stacks get here, so their code is not paged in if the frame just goes on past the address. */
	const struct sm_unwound_frame *last = &unwound->frames[unwound->count - 1];
	const struct sm_rule *before, *after;
	SM_TRY(sm_rules_find(tools->rules, start->space, last->address - 1, &before));
	SM_TRY(sm_rules_find(tools->rules, start->space, last->address, &after));
	*doubtful = last->is_return && before && after && before->cfa_offset != after->cfa_offset;
	if (!*doubtful)
		return NULL;
	SM_TRY(need_inspector(tools));
	SM_TRY(sm_inspect_return(tools->inspector, (struct sm_moment){ start->space, start->time }, last->address,
				 (struct sm_pc){ 0 }, &verdict));
	*doubtful = verdict == SM_RETURN_NO_CALL;
	return NULL;
}

/* Late in execve() the registers are still the old program's, but it has no stack or callers any more. */
static bool has_left_program(const struct sm_unwind_start *start, const struct sm_unwound *unwound)
{
	struct sm_space now = { start->space->root };

	return unwound->count == 1 && !sm_cursor_left(&start->sample->stack) &&
	       sm_space_find(start->space, unwound->frames->address) && !sm_space_find(&now, unwound->frames->address);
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
	struct tools *tools = start->sample->regs_abi == PERF_SAMPLE_REGS_ABI_32 ? &unwinder->narrow : &unwinder->wide;
	struct outcome outcome = { unwound };
	bool doubtful;

	*unwound = (struct sm_unwound){ .frames = unwinder->frames, .end = SM_UNWIND_UNSUPPORTED };
	if (!tools->architecture || start->sample->regs_abi == PERF_SAMPLE_REGS_ABI_NONE)
		return NULL;
	if (!tools->rules)
		SM_TRY(sm_rules_new(tools->architecture, unwinder->known, &tools->rules));
	SM_TRY(walk_up(unwinder, tools, start, FAST, &outcome));
	if (unwound->end == SM_NEEDS_FULL_WALK)
		SM_TRY(walk_up(unwinder, tools, start, FULL, &outcome));
	SM_TRY(is_doubtful(tools, start, &outcome, &doubtful));
	if (doubtful)
		SM_TRY(walk_up(unwinder, tools, start, CAREFUL, &outcome));
	unwound->end = has_left_program(start, unwound) ? SM_UNWIND_WHOLE : explain(unwound->end, start);
	return NULL;
}

struct sm_error *sm_unwind_leaf_caller(struct sm_unwinder *unwinder, const struct sm_unwind_start *start,
				       uint64_t address, uint64_t *caller)
{
	const struct sm_architecture *architecture = unwinder->wide.architecture;
	struct sm_registers registers;
	const struct sm_rule *rule;

	*caller = 0;
	if (!architecture || !sm_architecture_has_link_register(architecture))
		return NULL;
	sm_registers_of_sample(architecture, start->sample, start->register_mask, &registers);
	SM_TRY(sm_rules_find(unwinder->wide.rules, start->space, address, &rule));
	if (rule && rule->kind == SM_RULE_DESCRIBED && !sm_rule_saved(rule, architecture->link) &&
	    sm_register_is_known(&registers, architecture->link))
		*caller = sm_unsigned_address(architecture, start->space, registers.values[architecture->link]);
	return NULL;
}

void sm_unwinder_free(struct sm_unwinder *unwinder)
{
	if (!unwinder)
		return;
	sm_inspector_free(unwinder->wide.inspector);
	sm_inspector_free(unwinder->narrow.inspector);
	sm_rules_free(unwinder->wide.rules);
	sm_rules_free(unwinder->narrow.rules);
	free(unwinder);
}
