/* A metric's values as short text, for pictures and the terminal browser. */
#pragma once

#include "analysis/estimate.h"

/** Appends a value that is scaled for display: three digits, and a percent sign if that is its unit. */
void sm_figure(struct sm_buf *out, double value, const char *unit);

/** Appends the value, its interval, and any reason to doubt it. */
void sm_figure_estimate(struct sm_buf *out, const struct sm_metric *metric, struct sm_estimate estimate);
