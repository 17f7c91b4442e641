/* How much of what was counted and never sampled may belong to a row. docs/statistics.md gives the rule. */
#pragma once

#include "base/hash.h"
#include "model/profile.h"

/** A row is partial if more than this much of its value may be missing. */
#define SM_MOST_MISSING 0.1

/** One event's values in a pool, which is a set of threads whose unsampled counts are taken together. */
struct sm_pool_coverage {
	uint64_t sampled, unsampled;
	uint64_t first_samples;
};

enum sm_pooling {
	SM_POOL_BY_THREAD_NAME,
	SM_POOL_BY_SLICE, /* for merged runs, whose slices are the runs */
};

struct sm_coverage {
	const struct sm_profile *profile;
	enum sm_pooling pooling;
	struct sm_map places;		       /* by pool and event, counted from 1 */
	SM_VEC(struct sm_pool_coverage) pools; /* none if nothing can be missing */
};

struct sm_error *sm_coverage_init(struct sm_coverage *coverage, const struct sm_profile *profile,
				  enum sm_pooling pooling);

/** That of @cell's event and pool; all zero if nothing there went unsampled. */
struct sm_pool_coverage sm_coverage_of(const struct sm_coverage *coverage, const struct sm_cell *cell);

/** How much more @cell might hold, had all that its pool counted been sampled. */
uint64_t sm_coverage_missing(const struct sm_coverage *coverage, const struct sm_cell *cell);

/** Whether it holds what a thread counted and never sampled. A row that has such cells lacks nothing. */
static inline bool sm_cell_is_unsampled(const struct sm_profile *profile, const struct sm_cell *cell)
{
	return !cell->samples && cell->value && !profile->events.items[cell->event].waiting;
}

bool sm_is_unsampled_kernel(const struct sm_profile *profile, const struct sm_cell *cell);

void sm_coverage_clear(struct sm_coverage *coverage);
