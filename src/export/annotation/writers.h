/* The formats of a function's source and instructions, with counters and metrics. */
#pragma once

#include "analysis/annotation/annotation.h"
#include "export/report.h"

struct sm_annotated {
	struct sm_annotation annotation;
	struct sm_profile *profile;
	struct sm_report_opts opts;
	struct sm_report *report; /* its rows are those of the annotation */
	struct sm_buf skid;	  /* a note on events whose samples land late, if there are any */
	bool everything; /* table: do not shorten long stretches without samples, or the list of a function's copies */
};

/** These append to @output, which the caller commits. */
struct sm_error *sm_annotated_write_table(const struct sm_annotated *annotated, struct sm_output *output);
struct sm_error *sm_annotated_write_json(const struct sm_annotated *annotated, struct sm_output *output);
