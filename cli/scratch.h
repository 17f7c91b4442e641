/* A recording that is removed with its scope. */
#pragma once

#include "base/buf.h"

struct cli_scratch {
	struct sm_buf path;
	int fd; /* once it has no name; else -1 */
};

#define CLI_NO_SCRATCH ((struct cli_scratch){ .fd = -1 })

struct sm_error *cli_scratch_make(struct cli_scratch *scratch);

/** Leaves it reachable through a descriptor only, so that a signal during the report leaves nothing behind. */
struct sm_error *cli_scratch_disown(struct cli_scratch *scratch);

/** Gives the recording a name again, so that a report that failed does not take it along. */
void cli_scratch_rescue(const struct cli_scratch *scratch);

void cli_scratch_clear(struct cli_scratch *scratch);
