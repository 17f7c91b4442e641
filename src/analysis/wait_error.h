/* How sure the time is that some place waited, where stacks stand for other waits than their own. */
#pragma once

#include "analysis/view.h"

/**
 * Each thread's total is exact, so a place that has nearly all of a thread's waiting cannot be far off. Add a place's
 * cells, then take its error.
 */
struct sm_wait_error {
	const struct sm_profile *profile;
	uint32_t event; /* SM_NONE if every wait has its own stack */
	uint64_t *of_task;
	struct sm_amount *part_of_task;
	SM_VEC(uint32_t) tasks; /* that have a part */
};

struct sm_error *sm_wait_error_init(struct sm_wait_error *error, const struct sm_profile *profile);

/** Cells of other events are passed over. */
void sm_wait_error_add(struct sm_wait_error *error, const struct sm_cell *cell);

/** The standard error, in nanoseconds. The next place starts from nothing. */
double sm_wait_error_take(struct sm_wait_error *error);

/** That of a row, for @event. */
double sm_wait_error_of_row(struct sm_wait_error *error, const struct sm_view *view, sm_row_id row, enum sm_scope scope,
			    uint32_t event);

void sm_wait_error_clear(struct sm_wait_error *error);
