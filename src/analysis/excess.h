/* What each row would save if its metric were the whole program's. That, not the worst ratio, says where to look. */
#pragma once

#include "analysis/estimate.h"

struct sm_excess {
	sm_row_id row;
	double amount; /* in the unit of the event below */
};

struct sm_excesses {
	uint32_t event;		       /* what would be saved */
	double typical;		       /* the metric over the whole view */
	SM_VEC(struct sm_excess) rows; /* largest first; only those whose difference is beyond doubt */
};

/** By self values. @weight_event weighs the rows of a metric that is no plain ratio. */
struct sm_error *sm_excesses_find(const struct sm_view *view, const struct sm_metrics *metrics,
				  struct sm_estimator *estimator, uint32_t metric, uint32_t weight_event, size_t top,
				  struct sm_excesses *excesses);

void sm_excesses_clear(struct sm_excesses *excesses);
