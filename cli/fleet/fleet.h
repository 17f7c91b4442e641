/* The subcommands of `fleet`. They parse and present here; the Python package does the work on the cluster. */
#pragma once

#include "base/json.h"
#include "options.h"

extern const struct cli_command cli_fleet_ingest, cli_fleet_report, cli_fleet_diff;
/** Ends with NULL. */
extern const struct cli_command *const cli_fleet_commands[];

struct cli_cluster {
	const char *scheduler;
	unsigned workers;
};

/** A table over struct cli_cluster. */
extern const struct cli_option cli_cluster_options[];

/** Opens the JSON object of a request. */
void cli_fleet_begin_request(struct sm_json *json, const char *job, const struct cli_cluster *cluster);
void cli_fleet_add_list(struct sm_json *json, const char *key, const sm_names *names);

/** A nameless file that Python inherits. */
struct sm_error *cli_fleet_shared_file(int *fd);

/** Closes the request and has Python serve it. If *@status is not 0 afterwards, Python has said why. */
struct sm_error *cli_fleet_serve(struct sm_json *json, const sm_names *operands, int *status);
