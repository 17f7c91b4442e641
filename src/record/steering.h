/* Changes the periods of open events: towards the rate that was asked for, and out of step with any loop. */
#pragma once

#include "record/evlist.h"

struct sm_steered_event {
	uint64_t period;	 /* that would give the rate; 0 until it was measured */
	struct sm_count counted; /* at the last measurement */
};

/** A zeroed value is ready. */
struct sm_steering {
	SM_VEC(struct sm_steered_event) events;
	uint64_t interval, next_measurement; /* in nanoseconds; 0 until the events are enabled */
};

/** Call it after reading the rings, which began at @read_at. Inherited copies of an event keep their period. */
struct sm_error *sm_steer(struct sm_steering *steering, struct sm_evlist *evlist, uint64_t read_at);

/** How long it may be until the next call, in milliseconds; at most @longest. */
int sm_steering_patience(const struct sm_steering *steering, const struct sm_evlist *evlist, int longest);

/** Once the totals are settled: names the events whose period came too late for the threads that counted them. */
struct sm_error *sm_steering_warn(const struct sm_steering *steering, const struct sm_evlist *evlist);

void sm_steering_clear(struct sm_steering *steering);
