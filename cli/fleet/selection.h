/* What `fleet report` and `fleet diff` share: Python adds up a selection, and hands back pprof files. */
#pragma once

#include "fleet.h"

/** The most files that stand for one side of a diff. */
#define CLI_FLEET_RUNS 32

struct cli_selection {
	sm_names where, base, new, group_by;
	const char *by;
	struct cli_cluster cluster;
};

/** --where: a table over struct cli_selection. */
extern const struct cli_option cli_where_options[];

/** Nameless files, and the paths of those that Python filled. `wanted` is the most that it may fill. */
struct cli_fleet_side {
	size_t wanted, count;
	int fds[CLI_FLEET_RUNS];
	char names[CLI_FLEET_RUNS][32];
	sm_names paths;
};

void cli_fleet_side_clear(struct cli_fleet_side *side);

/** @operands name the dataset. One side makes a report, and two a diff. */
struct sm_error *cli_fleet_add_up(const struct cli_selection *selection, const sm_names *operands,
				  struct cli_fleet_side *first, struct cli_fleet_side *second, int *status);
