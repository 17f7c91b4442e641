/* How each event's samples get their stacks, and how much stack fits the buffers. */
#pragma once

#include "record/plan.h"

/** Sets `stacks`. The default is to unwind while recording, unless that would cost precision or samples. */
struct sm_error *sm_plan_choose_stacks(const struct sm_record_request *request, struct sm_record_plan *plan,
				       bool is_traced);

struct sm_error *sm_plan_set_stacks(const struct sm_record_request *request, struct sm_record_plan *plan,
				    struct sm_event_spec *spec);

/** Sets `waits` and `switch_stacks`. */
struct sm_error *sm_plan_set_waiting(const struct sm_record_request *request, struct sm_record_plan *plan,
				     bool is_traced);

/** The least room that @spec's samples need for their stack copies. */
uint32_t sm_plan_least_copy(const struct sm_record_plan *plan, const struct sm_event_spec *spec);

/**
 * A sample takes the room of a whole copy in its ring, however little stack there is. This shrinks the copies and the
 * rates that the user left to us, until a ring of @ring_size holds enough samples. It also sets `ring_lasts_ms`.
 */
void sm_plan_fit_copies(const struct sm_record_request *request, struct sm_record_plan *plan, size_t ring_size);
