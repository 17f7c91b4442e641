/* Picks the best few of many rows without sorting them all. */
#pragma once

#include "analysis/view.h"

/** Higher keys come first, compared in turn; then lower rows. */
struct sm_ranked {
	double keys[3];
	sm_row_id row;
};

struct sm_ranking {
	size_t top;
	SM_VEC(struct sm_ranked) best;
	bool has_cutoff;
	struct sm_ranked cutoff;
};

/** An empty ranking that keeps the best @top rows, or with 0 all of them. */
static inline struct sm_ranking sm_ranking_of_top(size_t top)
{
	return (struct sm_ranking){ .top = top };
}

/** Whether a row with this first key can still make it. */
static inline bool sm_ranking_admits(const struct sm_ranking *ranking, double first_key)
{
	return !ranking->has_cutoff || first_key >= ranking->cutoff.keys[0];
}

struct sm_error *sm_ranking_add(struct sm_ranking *ranking, struct sm_ranked ranked);

/** Sorts `best` and cuts it to `top`. */
void sm_ranking_settle(struct sm_ranking *ranking);

void sm_ranking_clear(struct sm_ranking *ranking);
