/* The state of a walk up a stack, and the ways to take one step. A step that fails leaves it as it was. */
#pragma once

#include "unwind/end.h"
#include "unwind/inspector.h"

/* A step that went on; the others are the ways to end. */
#define SM_STEPPED SM_UNWIND_END_COUNT
/* A step that needs registers which the walk has forgotten. */
#define SM_NEEDS_FULL_WALK (SM_UNWIND_END_COUNT + 1)

struct sm_walk {
	const struct sm_architecture *architecture;
	struct sm_moment moment;
	struct sm_stack_copy stack;
	struct sm_registers registers;
	struct sm_pc callee;  /* of this frame, or at 0 */
	bool was_interrupted; /* at pc; otherwise pc is a return address */
	bool is_planted;      /* pc was put on the stack by no call, as a coroutine's creator does */
	bool is_at_entry;     /* it has ended in code that nothing can have called */
	bool sp_is_guessed;
	bool has_forgotten; /* the registers that simple rules do not need */
};

uint64_t sm_unsigned_address(const struct sm_architecture *architecture, const struct sm_space *space,
			     uint64_t address);

static inline struct sm_pc sm_walk_pc(const struct sm_walk *walk)
{
	uint64_t pc = walk->registers.values[walk->architecture->pc];

	if (sm_architecture_has_link_register(walk->architecture))
		pc = sm_unsigned_address(walk->architecture, walk->moment.space, pc);
	return (struct sm_pc){ pc, !walk->was_interrupted };
}

enum sm_unwind_end sm_step_by_rule(struct sm_walk *walk, const struct sm_rule *rule);

/** The same, with the frame's address given. */
enum sm_unwind_end sm_step_to_frame(struct sm_walk *walk, const struct sm_rule *rule, uint64_t cfa);

/** Whether @rule reads the frame's address from below the copy. */
bool sm_walk_needs_red_zone(const struct sm_walk *walk, const struct sm_rule *rule);

/** Ends as whole at a frame pointer of zero. */
enum sm_unwind_end sm_step_by_frame_pointer(struct sm_walk *walk);
