/* The options that commands which read profiles share. */
#pragma once

#include "analysis/metrics.h"
#include "ops/inputs.h"
#include "options.h"

/** Finding symbols, and decoding: a table over struct sm_load_opts. */
extern const struct cli_option cli_load_options[];
/** --pid, --tid, --cpu, --comms, --time: a table over struct sm_filter. */
extern const struct cli_option cli_filter_options[];
/** --by and the like, and --focus and the like: two tables over struct sm_view_opts. */
extern const struct cli_option cli_view_options[], cli_pattern_options[];
#define CLI_VIEW_GROUPS(at)                         \
	{ "View", cli_view_options, at },           \
	{                                           \
		"Patterns", cli_pattern_options, at \
	}
/** -m, -M, --metric-path: a table over struct sm_metric_opts. */
extern const struct cli_option cli_metric_options[];

/** Adds @operands to the files of -i; with neither, perf.data, or failing that a pipe on standard input. */
struct sm_error *cli_gather_inputs(sm_names *inputs, const sm_names *operands);
