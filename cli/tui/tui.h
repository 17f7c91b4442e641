/* The terminal browser. */
#pragma once

#include "export/report.h"

/** Runs until the user quits. */
struct sm_error *cli_browse(struct sm_report *report);
