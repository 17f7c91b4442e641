/* The rows whose self changes explain most: those with a verdict first, then by size. */
#pragma once

#include "analysis/compare/comparison.h"
#include "analysis/ranking.h"

/** What a ranked row's keys are. */
enum { SM_KEY_IS_CLEAR, SM_KEY_SIZE };

/** Set `ranking.top` and zero the rest. */
struct sm_places {
	struct sm_ranking ranking;
	size_t seen, clear; /* rows, those past the top included */
};

/** Ranks all rows by one column, or with SM_NONE by whichever changed most in each. */
struct sm_error *sm_rank_changes(struct sm_comparison *comparison, uint32_t column, struct sm_ranking *ranking);

/** Fills one entry of @places for each column, with the rows that have a self value in it. */
struct sm_error *sm_find_places(struct sm_comparison *comparison, struct sm_places *places);
