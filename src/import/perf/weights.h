/* What a sample weighs for each event: its period, or the change in each counter that was read with it. */
#pragma once

#include "import/perf/counters.h"
#include "import/perf/session.h"

struct sm_weight_of {
	uint32_t event; /* of the file */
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
struct sm_error *sm_weigh(struct sm_weights *weights, const struct sm_session *session,
			  const struct sm_perf_sample *sample, uint64_t moment);

void sm_weights_clear(struct sm_weights *weights);
