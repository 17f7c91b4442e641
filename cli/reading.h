/* The options that commands which read profiles share. */
#pragma once

#include "export/report.h"
#include "options.h"

/** Finding symbols, and decoding: a table over struct sm_load_opts. */
extern const struct cli_option cli_load_options[];
/** --pid, --tid, --cpu, --comms, --time: a table over struct sm_filter. */
extern const struct cli_option cli_filter_options[];
/** --by, --focus and the like: a table over struct sm_view_opts. */
extern const struct cli_option cli_view_options[];
/** -m, -M, --metric-path: a table over struct sm_metric_opts. */
extern const struct cli_option cli_metric_options[];

/** Frees what the tables allocated. */
void cli_load_clear(struct sm_load_opts *load);

/** Asks the loader for what a view needs, and for a progress bar. */
void cli_prepare_load(struct sm_load_opts *load, const struct sm_view_opts *view);

/** Adds @operands to the files of -i; with neither, perf.data, or failing that a pipe on standard input. */
struct sm_error *cli_gather_inputs(sm_names *inputs, const sm_names *operands);

/** An error if @output, which may be NULL, is one of @inputs. */
struct sm_error *cli_refuse_overwrite(const char *output, const sm_names *inputs);
