/* How long visits to a row last, measured in a leader's samples. Short visits get other rows' deltas. */
#pragma once

#include "analysis/view.h"
#include "base/hash.h"

struct sm_smear {
	const struct sm_view *view;
	struct sm_map moves_of_task; /* by task and group */
	uint64_t *row_moves;	     /* by task; zero between calls */
	uint32_t *tasks;
};

struct sm_error *sm_smear_init(struct sm_smear *smear, const struct sm_view *view);

/** 1 if visits are long, 0 if one sample says nothing about the next, NaN if there is no pair of samples to go by. */
double sm_smear_persistence(struct sm_smear *smear, sm_row_id row, enum sm_scope scope, uint16_t group);

void sm_smear_clear(struct sm_smear *smear);
