/* Adds up amounts by key, and knows the key with the largest sum. */
#pragma once

#include <math.h>

#include "base/hash.h"

struct sm_vote {
	struct sm_map sums;
	uint64_t winner, most;
};

static inline struct sm_error *sm_vote_cast(struct sm_vote *vote, uint64_t key, double amount)
{
	uint64_t *sum;

	SM_TRY(sm_map_slot(&vote->sums, key, &sum));
	*sum += (uint64_t)ceil(amount);
	if (*sum > vote->most || (*sum == vote->most && key < vote->winner)) {
		vote->most = *sum;
		vote->winner = key;
	}
	return NULL;
}

static inline void sm_vote_clear(struct sm_vote *vote)
{
	sm_map_clear(&vote->sums);
}
