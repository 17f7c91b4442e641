#include "fleet/fleet.h"
#include "dispatch.h"

const struct cli_command *const cli_fleet_commands[] = { &cli_fleet_ingest, &cli_fleet_report, &cli_fleet_diff, NULL };

static struct sm_error *run(void *arguments, const sm_names *operands, int *status)
{
	(void)arguments;
	for (size_t i = 0; operands->count && cli_fleet_commands[i]; i++)
		if (!strcmp(cli_fleet_commands[i]->name + strlen("fleet "), operands->items[0]))
			return cli_dispatch(cli_fleet_commands[i], (int)operands->count, (char **)operands->items,
					    status);
	return sm_error_new(SM_ERROR_USAGE, "fleet takes ingest, report or diff\n'stackmeter fleet --help' says more");
}

const struct cli_command cli_fleet = {
	.name = "fleet",
	.summary = "Report on the recordings of many hosts, with Dask",
	.usage = "ingest | report | diff [OPTION...]",
	.description =
		"'fleet ingest' reads recordings into a Parquet dataset, 'fleet report' gives metrics per call path "
		"for any selection from it, and 'fleet diff' compares two selections. Each has its own --help.\n\n"
		"They need a Python with dask, distributed, fsspec and pyarrow: the one that pip installed "
		"stackmeter into, else python3, unless STACKMETER_PYTHON names another.",
	.examples = "stackmeter fleet ingest recordings/ -o fleet\n"
		    "stackmeter fleet report fleet --where service=web --group-by cpu_model\n"
		    "stackmeter fleet diff fleet --base version=1.9 --new version=1.10",
	.subcommands = cli_fleet_commands,
	.takes_workload = true,
	.run = run,
};
