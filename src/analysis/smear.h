/*
 * How far a group's deltas can be trusted in a row. A delta covers all since the previous sample, so it belongs to the
 * row only if that sample was there too.
 */
#pragma once

#include "analysis/view.h"
#include "base/hash.h"

struct sm_smear {
	const struct sm_view *view;
	struct sm_map transitions_of_task; /* by task and group */
	uint64_t *row_transitions;	   /* by task; zero between calls */
	uint32_t *tasks;
};

struct sm_error *sm_smear_init(struct sm_smear *smear, const struct sm_view *view);

/** How often the previous sample was in the row too: 1 if always, 0 if only by chance, NaN if there is none. */
double sm_smear_persistence(struct sm_smear *smear, sm_row_id row, enum sm_scope scope, uint16_t group);

void sm_smear_clear(struct sm_smear *smear);
