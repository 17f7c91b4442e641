/* What a sample weighs for each event: its period, or the change in each counter that was read with it. */
#pragma once

#include "stream/stream.h"

/** Tells apart the counter groups whose totals grow independently. Has no padding. */
struct sm_counter_key {
	uint64_t id;
	int32_t tid; /* of an inherited counter, which has a total for each thread; else -1 */
	uint32_t event;
};

struct sm_counter_key sm_counter_key(const struct sm_perf_header *header, const struct sm_perf_sample *sample);

/** The event of one of a sample's readings, or SM_NONE. */
uint32_t sm_reading_event(const struct sm_perf_header *header, const struct sm_perf_sample *sample, size_t index);

struct sm_weight_of {
	uint32_t event; /* of the header */
	uint64_t value;
};

/** Where a counter group's last sample went. */
struct sm_last_sample {
	bool exists;
	sm_node_id node;
	uint32_t task;
	size_t first_total, total_count;
	uint64_t birth; /* of the thread that inherited the group */
};

/** One per thread. A zeroed value is ready. */
struct sm_weights {
	SM_VEC(struct sm_weight_of) list; /* of the latest sample; counters that did not move are left out */
	struct sm_last_sample *last;	  /* of its group, for the caller to bring up to date; NULL if it has none */
	uint32_t leader;		  /* that group's first event */

	struct sm_intern keys;
	SM_VEC(struct sm_last_sample) groups;
	SM_VEC(uint64_t) totals;
};

/** A group's samples must come in order. */
struct sm_error *sm_weigh(struct sm_weights *weights, const struct sm_stream *stream,
			  const struct sm_perf_sample *sample, uint64_t time);

void sm_weights_clear(struct sm_weights *weights);
