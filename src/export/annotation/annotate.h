/* A function's source and instructions, with counters and metrics. */
#pragma once

#include "export/report.h"

struct sm_annotate_opts {
	const char *function; /* a whole name, or one without its scopes, template arguments or version */
	bool json;
	bool everything; /* table: do not shorten long stretches without samples, or the list of a function's copies */
};

/** Reads the inputs of @opts and appends to @output, which the caller commits. `view` and `sort` do not apply. */
struct sm_error *sm_annotate(const struct sm_report_opts *opts, const struct sm_annotate_opts *annotate,
			     struct sm_output *output, struct sm_warnings *warnings);
