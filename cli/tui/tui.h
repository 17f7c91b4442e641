/* The terminal browser. */
#pragma once

#include "ops/report.h"

/** Runs until the user quits. */
struct sm_error *cli_browse(const struct sm_report_job *job, struct sm_report *report);

/** What is watched as it runs. */
struct cli_live {
	/** Makes the next report, once the last one has been freed. */
	struct sm_error *(*look)(void *context, struct sm_report **report, bool *has_ended);
	void *context;
	unsigned interval_ms;
};

/** Likewise, with the first screen in a tab of its own. */
struct sm_error *cli_browse_live(const struct cli_live *live);
