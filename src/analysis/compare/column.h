/* One of the numbers that a comparison has for each row. */
#pragma once

#include "analysis/metrics.h"

/** An event or a metric. */
struct sm_column {
	const char *name;
	const char *unit;
	const struct sm_metric *metric; /* NULL for an event */
	uint32_t event;
	enum sm_better better; /* lower, for an event */
	bool is_exact;	       /* equal work gives an equal value, so one run a side is enough */
};

/** Whether it may be negative. Counts, their ratios, and metrics with a better direction are amounts, which may not. */
static inline bool sm_column_is_signed(const struct sm_column *column)
{
	return column->metric && column->metric->numerator == SM_NONE && column->better == SM_BETTER_UNKNOWN;
}
