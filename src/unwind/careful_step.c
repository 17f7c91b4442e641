#include "unwind/careful_step.h"

#include "unwind/signal_frame.h"

enum { DOUBTED_BYTES = 1024 };

/* One way to the caller, tried on a copy of the walk. */
struct attempt {
	bool is_made;
	enum sm_unwind_end end;
	enum sm_return verdict; /* if it stepped */
	struct sm_walk walk;
};

struct step {
	struct sm_inspector *inspector;
	struct sm_walk *walk;
	const struct sm_rule *rule;
	struct sm_inspection inspection;
	bool is_decided;
	bool has_run_out; /* some way led past the end of the copy */
	enum sm_unwind_end end;
};

static struct sm_error *decide(struct step *step, enum sm_unwind_end end)
{
	step->is_decided = true;
	step->end = end;
	return NULL;
}

static struct sm_error *take(struct step *step, const struct attempt *attempt)
{
	*step->walk = attempt->walk;
	return decide(step, SM_STEPPED);
}

/* Goes on from an address that a runtime wrote: where a coroutine returns to, or where it made a thread yield. */
static struct sm_error *take_planted(struct step *step, struct attempt *attempt)
{
	attempt->walk.is_planted = attempt->walk.was_interrupted = true;
	return take(step, attempt);
}

static bool gave(const struct attempt *attempt, enum sm_return verdict)
{
	return attempt->is_made && attempt->end == SM_STEPPED && attempt->verdict == verdict;
}

/* Steps by @rule, or with none by the frame pointer, if that gives a caller that fits. */
static struct sm_error *try_way(struct step *step, const struct sm_rule *rule, struct attempt *attempt)
{
	struct sm_walk *walk = &attempt->walk;

	attempt->is_made = true;
	*walk = *step->walk;
	attempt->end = rule ? sm_step_by_rule(walk, rule) : sm_step_by_frame_pointer(walk);
	step->has_run_out |= attempt->end == SM_UNWIND_OUT_OF_STACK;
	if (attempt->end != SM_STEPPED)
		return attempt->end == SM_NEEDS_FULL_WALK ? decide(step, attempt->end) : NULL;
	if (walk->was_interrupted)
		return take(step, attempt);
	SM_TRY(sm_inspect_return(step->inspector, walk->moment, sm_walk_pc(walk).address, sm_walk_pc(step->walk),
				 &attempt->verdict));
	if (attempt->verdict >= SM_RETURN_UNREADABLE)
		return take(step, attempt);

	struct sm_walk beyond = *walk;
	return attempt->verdict != SM_RETURN_NO_CODE && sm_step_over_signal(&beyond) ? take(step, attempt) : NULL;
}

/* Whether a return address that fits @callee lies in the @size bytes above sp. */
static struct sm_error *find_return_above(const struct step *step, uint64_t size, struct sm_pc callee, bool *found)
{
	const struct sm_walk *walk = step->walk;
	uint64_t sp = walk->registers.values[walk->architecture->sp], word;
	enum sm_return verdict = SM_RETURN_NO_CODE;

	for (uint64_t at = sp;
	     verdict != SM_RETURN_FITS && at - sp < size && sm_stack_copy_read(&walk->stack, at, &word);
	     at += walk->stack.word) {
		word = sm_unsigned_address(walk->architecture, walk->moment.space, word);
		if (sm_space_find(walk->moment.space, word))
			SM_TRY(sm_inspect_return(step->inspector, walk->moment, word, callee, &verdict));
	}
	*found = verdict == SM_RETURN_FITS;
	return NULL;
}

/* A zero or junk where a caller should be ends a stack, unless return addresses lie further up. */
static struct sm_error *end_unless_doubted(struct step *step)
{
	bool is_doubted = false;

	if (!step->walk->sp_is_guessed)
		SM_TRY(find_return_above(step, DOUBTED_BYTES, (struct sm_pc){ 0 }, &is_doubted));
	return is_doubted ? NULL : decide(step, SM_UNWIND_WHOLE);
}

/* What is left of a signal frame looks just the same, but lies in the frame of a function that made a call. */
static struct sm_error *try_signal_frame(struct step *step)
{
	struct attempt attempt = { .walk = *step->walk };

	if (step->rule->kind == SM_RULE_GENERATED || !sm_step_over_signal(&attempt.walk))
		return NULL;
	SM_TRY(sm_inspect_return(step->inspector, attempt.walk.moment, sm_walk_pc(step->walk).address,
				 step->walk->callee, &attempt.verdict));
	return attempt.verdict == SM_RETURN_FITS ? NULL : take(step, &attempt);
}

/*
 * CPython's perf map names trampolines that it has no other record of. On x86-64 each lowers sp by one word around
 * its call: by pushing the frame pointer, or in 3.12 and 3.13 without keeping one.
 */
static struct sm_error *try_python_trampoline(struct step *step)
{
	const struct sm_walk *walk = step->walk;
	const struct sm_architecture *architecture = walk->architecture;
	uint64_t sp = walk->registers.values[architecture->sp];
	enum sm_return verdict = SM_RETURN_UNREADABLE;
	const struct sm_rule *rule;
	struct attempt attempt;

	if (step->rule->kind != SM_RULE_GENERATED || step->inspection.is_readable || architecture->word != 8 ||
	    sm_architecture_has_link_register(architecture))
		return NULL;
	if (!walk->was_interrupted)
		SM_TRY(sm_inspect_return(step->inspector, walk->moment, sm_walk_pc(walk).address, walk->callee,
					 &verdict));
	if (verdict != SM_RETURN_TRAMPOLINE && !step->inspection.is_python_trampoline)
		return NULL;

	bool is_lowered = sp % 16 == 0;
	SM_TRY(sm_inspector_small_frame(step->inspector, is_lowered,
					is_lowered && walk->registers.values[architecture->fp] == sp, &rule));
	SM_TRY(try_way(step, rule, &attempt));
	return attempt.end == SM_UNWIND_OUT_OF_STACK ? decide(step, attempt.end) : NULL;
}

/* @sure gets the attempt by the rule that is certain, if there is one. */
static struct sm_error *try_deduced(struct step *step, struct attempt *sure)
{
	const struct sm_deduction *deduction = &step->inspection.deduction;
	struct attempt other;

	step->walk->is_at_entry = deduction->is_outermost;
	if (deduction->is_outermost)
		return decide(step, SM_UNWIND_WHOLE);
	for (size_t i = 0; !step->is_decided && i < SM_COUNT(deduction->rules) && deduction->rules[i]; i++)
		SM_TRY(try_way(step, deduction->rules[i], !i && deduction->is_certain ? sure : &other));
	return !step->is_decided && deduction->has_switched ? decide(step, SM_UNWIND_OTHER_STACK) : NULL;
}

/* No way gave a caller that fits, but the place of the return address is known. */
static struct sm_error *settle_for(struct step *step, struct attempt *by_table, struct attempt *sure)
{
	/* Go's tables do not restore the frame pointer, so a rule that goes by it leads nowhere. */
	bool is_sure_of_use = sure->is_made && (sure->end != SM_UNWIND_NO_RULES || !by_table->is_made);
	struct attempt *best = is_sure_of_use ? sure : by_table;

	if (gave(by_table, SM_RETURN_OTHER_CALL))
		return take(step, by_table);
	if (gave(sure, SM_RETURN_OTHER_CALL))
		return take(step, sure);
	if (best->end == SM_UNWIND_OUT_OF_STACK || best->end == SM_UNWIND_OTHER_STACK)
		return decide(step, best->end);
	if (gave(best, SM_RETURN_NO_CALL) && !step->walk->is_planted)
		return take_planted(step, best);
	if (!gave(best, SM_RETURN_NO_CODE))
		return NULL;

	bool is_zero = !sm_walk_pc(&best->walk).address;
	if (is_zero && sure->is_made && by_table->is_made)
		return decide(step, SM_UNWIND_WHOLE);
	if (is_zero || sure->is_made || step->inspection.deduction.may_be_outermost)
		SM_TRY(end_unless_doubted(step));
	return step->is_decided || is_zero ? NULL : decide(step, SM_UNWIND_NO_CODE);
}

static struct sm_error *try_frame_pointer(struct step *step)
{
	const struct sm_walk *walk = step->walk;
	const struct sm_architecture *architecture = walk->architecture;
	uint64_t fp = walk->registers.values[architecture->fp], sp = walk->registers.values[architecture->sp];
	struct attempt attempt;

	/* Compiled x86 code rarely keeps one, and following a caller's would skip frames unnoticed. */
	if (step->rule->kind != SM_RULE_GENERATED && !sm_architecture_has_link_register(architecture) && fp >= sp) {
		bool would_skip;

		SM_TRY(find_return_above(step, fp - sp, sm_walk_pc(walk), &would_skip));
		if (would_skip)
			return NULL;
	}
	SM_TRY(try_way(step, NULL, &attempt));
	if (attempt.end == SM_UNWIND_WHOLE || (gave(&attempt, SM_RETURN_NO_CODE) && !sm_walk_pc(&attempt.walk).address))
		return end_unless_doubted(step);
	if (step->is_decided || !gave(&attempt, SM_RETURN_NO_CALL))
		return NULL;

	/* Runtimes replace return addresses, but leave the chain intact. */
	uint64_t next = attempt.walk.registers.values[architecture->fp], word;
	if (next > fp && sm_stack_copy_read(&walk->stack, next, &word))
		return take(step, &attempt);
	return next ? NULL : take_planted(step, &attempt);
}

/*
 * OpenSSL's SHA-2 keeps its first sp just below the current one, where no copy reaches. It also keeps it higher up,
 * and hardly any other word points at a return address that fits.
 */
static struct sm_error *try_red_zone(struct step *step, const struct sm_rule *rule)
{
	enum { FARTHEST = 4096 };
	const struct sm_walk *walk = step->walk;
	uint64_t sp = walk->registers.values[walk->architecture->sp], first_sp, address;
	enum sm_return verdict = SM_RETURN_NO_CODE;

	for (uint64_t at = sp; at - sp < FARTHEST && sm_stack_copy_read(&walk->stack, at, &first_sp);
	     at += walk->stack.word) {
		if (first_sp <= at || !sm_stack_copy_read(&walk->stack, first_sp, &address))
			continue;
		SM_TRY(sm_inspect_return(step->inspector, walk->moment, address, sm_walk_pc(walk), &verdict));
		if (verdict == SM_RETURN_FITS)
			return decide(step, sm_step_to_frame(step->walk, rule, first_sp + walk->stack.word));
	}
	return NULL;
}

static struct sm_error *try_table(struct step *step, const struct sm_rule *rule, struct attempt *attempt)
{
	if (rule->kind == SM_RULE_OUTERMOST)
		return decide(step, SM_UNWIND_WHOLE);
	if (sm_walk_needs_red_zone(step->walk, rule))
		return try_red_zone(step, rule);
	SM_TRY(try_way(step, rule, attempt));
	return attempt->end == SM_UNWIND_OUT_OF_STACK ? decide(step, attempt->end) : NULL;
}

/* With no code to read on x86, nothing shows whether it keeps a frame pointer. The 32-bit vdso does. */
static bool is_hopeless(const struct step *step)
{
	return step->rule->kind == SM_RULE_NO_BINARY && !sm_architecture_has_link_register(step->walk->architecture) &&
	       !step->inspection.deduction.rules[0];
}

static struct sm_error *try_each_way(struct step *step)
{
	struct sm_walk *walk = step->walk;
	struct attempt by_table, sure;

	by_table.is_made = sure.is_made = false;
	SM_TRY(try_signal_frame(step));
	if (!step->is_decided && sm_step_can_use(walk, step->rule))
		SM_TRY(try_table(step, step->rule, &by_table));
	if (step->is_decided)
		return NULL;
	if (step->rule->kind != SM_RULE_NO_BINARY || walk->architecture->word == 4)
		SM_TRY(sm_inspect(step->inspector, walk->moment, sm_walk_pc(walk), &step->inspection));
	if (step->inspection.announced)
		SM_TRY(try_table(step, step->inspection.announced, &by_table));
	if (!step->is_decided)
		SM_TRY(try_python_trampoline(step));
	if (!step->is_decided)
		SM_TRY(try_deduced(step, &sure));

	bool is_known = step->rule->kind != SM_RULE_GENERATED && (by_table.is_made || sure.is_made);
	if (!step->is_decided && !is_known && !is_hopeless(step))
		SM_TRY(try_frame_pointer(step));
	if (!step->is_decided && is_known)
		SM_TRY(settle_for(step, &by_table, &sure));
	if (!step->is_decided && step->inspection.deduction.may_be_outermost)
		SM_TRY(end_unless_doubted(step));
	return NULL;
}

struct sm_error *sm_step_carefully(struct sm_inspector *inspector, struct sm_walk *walk, const struct sm_rule *rule,
				   enum sm_unwind_end *end)
{
	struct step step = { inspector, walk, rule };
	bool was_planted = walk->is_planted;

	SM_TRY(try_each_way(&step));
	*end = step.is_decided			 ? step.end
	       : step.has_run_out		 ? SM_UNWIND_OUT_OF_STACK
	       : rule->kind == SM_RULE_NO_BINARY ? SM_UNWIND_NO_BINARY
	       : rule->kind == SM_RULE_GENERATED ? SM_UNWIND_GENERATED
						 : SM_UNWIND_NO_RULES;
	/* Nothing called the code that a coroutine returns to. */
	if (was_planted && *end < SM_STEPPED)
		*end = SM_UNWIND_WHOLE;
	return NULL;
}
