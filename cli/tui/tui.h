/* The terminal browser. */
#pragma once

#include "ops/report.h"

/** Runs until the user quits. */
struct sm_error *cli_browse(const struct sm_report_job *job, struct sm_report *report);
