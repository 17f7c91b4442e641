/* Adds up stacks as tracers print them: a frame to a line, innermost first, and one value for them all. */
#pragma once

#include "import/net.h"
#include "import/text/remarks.h"

struct sm_counted_stacks {
	struct sm_reading *reading;
	struct sm_remarks remarks;
	struct sm_net net;
	bool has_roots;

	/* Of the entry in hand: */
	SM_VEC(struct sm_frame) kernel, user; /* innermost first */
	size_t stack_start;		      /* in `user`, which holds a stack until it ends */
	size_t kernel_end; /* in `user`: one past that stack's outermost frame that is surely the kernel's */
	struct sm_buf root;
};

static inline struct sm_counted_stacks sm_counted_stacks_of(struct sm_reading *reading)
{
	return (struct sm_counted_stacks){ .reading = reading, .remarks.reading = reading };
}

/** @line is a name with an optional offset, which may follow an address or a "module`", and precede a "(module)". */
struct sm_error *sm_counted_add_frame(struct sm_counted_stacks *stacks, struct sm_slice line);

/** An entry may have several stacks. Those of the kernel go below the others, and else earlier ones below later. */
struct sm_error *sm_counted_end_stack(struct sm_counted_stacks *stacks, bool is_kernel);

/** A key that is not a stack, such as the thread's name. An entry's keys are joined to name its root. */
void sm_counted_add_key(struct sm_counted_stacks *stacks, struct sm_slice key);

static inline bool sm_counted_has_frames(const struct sm_counted_stacks *stacks)
{
	return stacks->kernel.count || stacks->user.count;
}

/** Adds the entry in hand to @event, and starts the next. */
struct sm_error *sm_counted_commit(struct sm_counted_stacks *stacks, uint32_t event, int64_t value);

/** Whether all of @text is a whole number, perhaps negative, that fits. */
bool sm_counted_parse_value(struct sm_slice text, int64_t *value);

/** Hands the sums to the profile. */
struct sm_error *sm_counted_finish(struct sm_counted_stacks *stacks);

void sm_counted_stacks_clear(struct sm_counted_stacks *stacks);
