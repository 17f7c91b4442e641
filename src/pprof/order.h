/* An order of stacks and tasks that does not depend on which thread met them first, and keeps like stacks together. */
#pragma once

#include "model/profile.h"

struct sm_pprof_order {
	uint32_t *of_node; /* its place in a walk from the top down, with callees in the order of their names */
	uint32_t *of_task; /* tasks that pprof cannot tell apart have the same */
};

struct sm_error *sm_pprof_order_init(struct sm_pprof_order *order, const struct sm_profile *profile);
void sm_pprof_order_clear(struct sm_pprof_order *order);

/** pprof takes the first mapping for the program. This finds a frame of the one with most of @event, or NULL. */
struct sm_error *sm_pprof_find_program(const struct sm_profile *profile, uint32_t event,
				       const struct sm_frame **program);
