/* Adds up branch records by instruction, for annotating. */
#pragma once

#include "stream/worker.h"

/** One per thread. A zeroed value is empty. */
struct sm_branch_summer {
	struct sm_intern keys;
	SM_VEC(struct sm_branch_sum) sums; /* in the same order */
};

/** @raw is the latest sample that @worker took. */
struct sm_error *sm_branch_summer_add(struct sm_branch_summer *summer, const struct sm_worker *worker,
				      const struct perf_event_attr *attr, const struct sm_perf_sample *raw);

/** Appends them to the profile's. */
struct sm_error *sm_branch_summer_finish(const struct sm_branch_summer *summer, struct sm_profile *profile);

void sm_branch_summer_clear(struct sm_branch_summer *summer);
