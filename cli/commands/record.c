#include "recording.h"

#define FIELD(name) offsetof(struct cli_recording, name)

static const struct cli_option options[] = {
	{ "output", 'o', CLI_PATH, FIELD(job.path), "FILE",
	  "the recording (default: perf.data); - is standard output" },
	{ "metrics", 'M', CLI_LIST, FIELD(job.metrics.selected), "NAME,...",
	  "record what these metrics or groups need" },
	{ "metric", 'm', CLI_REPEATED, FIELD(job.metrics.definitions), "NAME=FORMULA",
	  "record what this formula needs" },
	{ "metric-path", 0, CLI_PATHS, FIELD(job.metrics.paths), "PATH", "vendor files with more events and metrics" },
	{ "no-inherit", 'i', CLI_FLAG, FIELD(job.workload.target.no_inherit), NULL,
	  "leave out new threads and children" },
	{ "timestamp", 'T', CLI_CUSTOM, 0, NULL, NULL, .parse = cli_recorded_anyway },
	{ "period", 'P', CLI_CUSTOM, 0, NULL, NULL, .parse = cli_recorded_anyway },
	{ 0 },
};

static struct sm_error *record(void *untyped, const sm_names *operands, int *status)
{
	struct cli_recording *recording = untyped;
	struct sm_workload_result result;

	recording->job.path = recording->job.path ?: "perf.data";
	recording->job.workload.argv = operands->items;
	SM_TRY(cli_record_to_file(recording, &result));
	*status = result.status;
	return NULL;
}

const struct cli_command cli_record = {
	.name = "record",
	.summary = "Sample a command, a process or the system into a perf.data",
	.usage = "[OPTIONS] [-- COMMAND...]",
	.description =
		"Records call stacks for each event, from all threads and children. Without -e it takes what gives "
		"IPC and miss rates on this machine. perf reads the file too. An existing one is kept as FILE.old."
		"\n\n"
		"Ctrl-C ends the recording and leaves a whole file. The exit status is the command's.",
	.examples = "stackmeter record -- ./app\n"
		    "stackmeter record -e cycles,L1-dcache-load-misses -- ./app\n"
		    "stackmeter record -M TopdownL1 -p 1234 --duration 10\n"
		    "stackmeter record -a -z --bundle -o system.data -- sleep 5",
	.groups = (const struct cli_group[]){ { "Options", options, 0 }, CLI_RECORDING_GROUPS(0), { 0 } },
	.arguments_size = sizeof(struct cli_recording),
	.takes_workload = true,
	.run = record,
};
