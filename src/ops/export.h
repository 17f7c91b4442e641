/* Writes a report, and reads its inputs again for the formats that need more than sums. */
#pragma once

#include "ops/report.h"

/** Refuses options that @writer has no use for. */
struct sm_error *sm_export_check(const struct sm_report_opts *opts, const struct sm_writer *writer);

/** Writes @report, which was made from `job->opts`, to @path. */
struct sm_error *sm_report_write(struct sm_report_job *job, struct sm_report *report, const struct sm_writer *writer,
				 const char *path);
