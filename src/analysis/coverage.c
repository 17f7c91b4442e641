#include "analysis/coverage.h"

static uint64_t key_of(const struct sm_coverage *coverage, const struct sm_cell *cell)
{
	return sm_key(coverage->pooling == SM_POOL_BY_SLICE ? cell->slice
							    : sm_profile_task(coverage->profile, cell->task)->name,
		      cell->event);
}

static unsigned unsampled_flags(const struct sm_profile *profile, const struct sm_cell *cell)
{
	if (!sm_cell_is_unsampled(profile, cell) || cell->node == SM_ROOT)
		return 0;
	return sm_profile_frame(profile, sm_tree_frame(profile->tree, cell->node))->flags &
	       (SM_FRAME_UNSAMPLED | SM_FRAME_KERNEL);
}

bool sm_is_unsampled_kernel(const struct sm_profile *profile, const struct sm_cell *cell)
{
	return unsampled_flags(profile, cell) == (SM_FRAME_UNSAMPLED | SM_FRAME_KERNEL);
}

/* Time in the kernel that a clock could not sample is missing from no row of user code. */
static bool is_unfinished_period(const struct sm_profile *profile, const struct sm_cell *cell)
{
	return unsampled_flags(profile, cell) == SM_FRAME_UNSAMPLED;
}

static bool has_gaps(const struct sm_profile *profile)
{
	for (uint32_t task = 0; task < sm_intern_count(&profile->tasks); task++)
		if (sm_profile_task(profile, task)->is_starting)
			return true;
	return sm_profile_has_string(profile, SM_UNSAMPLED_NAME);
}

struct sm_error *sm_coverage_init(struct sm_coverage *coverage, const struct sm_profile *profile,
				  enum sm_pooling pooling)
{
	*coverage = (struct sm_coverage){ profile, pooling };
	if (!has_gaps(profile))
		return NULL;
	sm_vec_each (cell, &profile->cells) {
		uint64_t *place;

		SM_TRY(sm_map_slot(&coverage->places, key_of(coverage, cell), &place));
		if (!*place) {
			SM_TRY(sm_vec_resize(&coverage->pools, coverage->pools.count + 1));
			*place = coverage->pools.count;
		}

		struct sm_pool_coverage *pool = &coverage->pools.items[*place - 1];
		pool->unsampled += is_unfinished_period(profile, cell) ? cell->value : 0;
		pool->sampled += cell->samples ? cell->value : 0;
		pool->first_samples += sm_profile_task(profile, cell->task)->is_starting ? cell->samples : 0;
	}
	return NULL;
}

struct sm_pool_coverage sm_coverage_of(const struct sm_coverage *coverage, const struct sm_cell *cell)
{
	uint64_t place = coverage->pools.count ? sm_map_get(&coverage->places, key_of(coverage, cell), 0) : 0;

	return place ? coverage->pools.items[place - 1] : (struct sm_pool_coverage){ 0 };
}

/*
 * Where much went unsampled, any row may lack its share. Otherwise it is what threads did first that is missing: half a
 * period for each first sample, even where alike threads all happen to end just after a sample.
 */
uint64_t sm_coverage_missing(const struct sm_coverage *coverage, const struct sm_cell *cell)
{
	struct sm_pool_coverage pool = sm_coverage_of(coverage, cell);

	if (!pool.sampled || !cell->samples)
		return 0;

	bool is_poor = (double)pool.unsampled > SM_MOST_MISSING * (double)pool.sampled;
	double share = is_poor ? (double)cell->value / (double)pool.sampled : 0;
	uint64_t least = 0;
	if (sm_profile_task(coverage->profile, cell->task)->is_starting) {
		share = SM_MAX(share, (double)cell->samples / (double)pool.first_samples);
		least = (cell->value - SM_MIN(cell->samples, cell->value)) / 2;
	}
	return SM_MAX(share < 1 ? (uint64_t)(share * (double)pool.unsampled) : pool.unsampled, least);
}

void sm_coverage_clear(struct sm_coverage *coverage)
{
	sm_map_clear(&coverage->places);
	sm_vec_clear(&coverage->pools);
}
