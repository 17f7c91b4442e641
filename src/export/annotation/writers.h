/* The formats of an annotation. */
#pragma once

#include "analysis/annotation/annotation.h"
#include "export/annotation/annotate.h"

struct sm_annotated {
	struct sm_report *report;
	const struct sm_annotation *annotation;
	const struct sm_annotate_opts *opts;
	const char *skid; /* or NULL */
};

struct sm_error *sm_annotated_write_table(const struct sm_annotated *annotated, struct sm_output *output);
struct sm_error *sm_annotated_write_json(const struct sm_annotated *annotated, struct sm_output *output);
