/* From recordings to one function's source and instructions. */
#pragma once

#include "export/annotation/writers.h"
#include "ops/report.h"

/**
 * Fills @annotated, which must not move afterwards. @function is a whole name, or one without its scopes, template
 * arguments or version. The job's view and order do not apply. After an error, @warnings may say why.
 */
struct sm_error *sm_annotate(const struct sm_report_job *job, const char *function, struct sm_annotated *annotated,
			     struct sm_warnings *warnings);

void sm_annotated_clear(struct sm_annotated *annotated);
