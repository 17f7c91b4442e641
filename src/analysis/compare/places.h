/* The rows whose self changes explain most: those with a verdict first, then by size. */
#pragma once

#include "analysis/compare/comparison.h"
#include "analysis/ranking.h"

/** What a ranked row's keys are. */
enum { SM_KEY_IS_CLEAR, SM_KEY_SIZE };

/** The rows that best explain the change in one column. */
struct sm_places {
	struct sm_ranking ranking;
	size_t seen, clear; /* how many rows have a value, and a verdict; those past the top count too */
};

/** Ranks all rows by one column, or with SM_NONE by whichever changed most in each. */
struct sm_error *sm_rank_changes(struct sm_comparison *comparison, uint32_t column, struct sm_ranking *ranking);

/** Sets one entry of @places for each column, to the @top rows among those that have a self value in it. */
struct sm_error *sm_find_places(struct sm_comparison *comparison, size_t top, struct sm_places *places);
