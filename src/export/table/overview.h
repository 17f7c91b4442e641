/* The first screen: how the time divides, where it went, what the metrics say, and what to try next. */
#pragma once

#include "export/report.h"

/** For a report with an `overview`. */
struct sm_error *sm_overview_write(struct sm_report *report, struct sm_buf *out);
