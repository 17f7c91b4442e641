/* A ring buffer for each of a recording's CPUs, as large as the limit on locked memory allows. */
#pragma once

#include "record/plan.h"
#include "record/ring.h"

typedef SM_VEC(struct sm_ring) sm_rings;

/** Opens a copy of the dummy event @owner for each ring. Unless it @wakes_at_once, a ring wakes us when half full. */
struct sm_error *sm_buffers_open(const struct sm_record_request *request, struct sm_event_spec owner,
				 bool wakes_at_once, sm_rings *rings);

/** Maps the memory of all the rings, halving it until it can be locked. @birth_rings only report new threads. */
struct sm_error *sm_buffers_map(const struct sm_record_request *request, const struct sm_record_plan *plan,
				sm_rings *rings, sm_rings *birth_rings);

/** Opens and maps rings for the plan's `switch_stacks`, and fits those to them. There are none if memory is short. */
struct sm_error *sm_buffers_for_switches(const struct sm_record_request *request, struct sm_event_spec owner,
					 struct sm_record_plan *plan, sm_rings *rings);

void sm_buffers_close(const struct sm_kernel *kernel, sm_rings *rings);
