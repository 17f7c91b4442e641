/* From files to a report. */
#pragma once

#include "export/report.h"
#include "ops/inputs.h"

/** Zero means the default. Everything is borrowed. */
struct sm_report_job {
	sm_names inputs;
	struct sm_load_opts load;
	struct sm_report_opts opts;
};

/** Refuses options that contradict each other. */
struct sm_error *sm_report_check(const struct sm_report_opts *opts);

/** Whether no option asks for particular rows, so that a table may be the first screen. */
bool sm_report_is_plain(const struct sm_report_opts *opts);

/** Picks the default view, and loads what it and @writer need. NULL stands for a browser, which may show any row. */
struct sm_error *sm_report_load(struct sm_report_job *job, const struct sm_writer *writer, struct sm_profile **out);

/** What to call a report of @inputs; NULL when out of memory. */
const char *sm_report_title(struct sm_arena *arena, const sm_names *inputs);
