/* From public options, which may be NULL, to the library's own. All that the results point to lies in @arena. */
#pragma once

#include <stackmeter/analysis.h>

#include "api/boundary.h"
#include "api/wording.h"
#include "export/report.h"
#include "import/load.h"

enum { SM_API_TABLE_WIDTH = 120 };

struct sm_error *sm_api_load_opts(struct sm_arena *arena, const struct sm_analysis_opts *given,
				  struct sm_load_opts *load);

struct sm_error *sm_api_report_opts(struct sm_arena *arena, const struct sm_rows_opts *given,
				    struct sm_report_opts *report);

struct sm_error *sm_api_metric_opts(struct sm_arena *arena, const char *const *formulas, const char *const *selected,
				    const char *const *paths, struct sm_metric_opts *metrics);
