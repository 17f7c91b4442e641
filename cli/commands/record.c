#include "recording.h"

struct arguments {
	struct cli_recording recording;
	struct sm_metric_opts metrics;
	const char *output;
};

#define FIELD(name) offsetof(struct arguments, name)

static const struct cli_option options[] = {
	{ "output", 'o', CLI_PATH, FIELD(output), "FILE", "the recording (default: perf.data); - is standard output" },
	{ "metrics", 'M', CLI_LIST, FIELD(metrics.selected), "NAME,...", "record what these metrics or groups need" },
	{ "metric", 'm', CLI_REPEATED, FIELD(metrics.definitions), "NAME=FORMULA", "record what this formula needs" },
	{ "metric-path", 0, CLI_PATHS, FIELD(metrics.paths), "PATH", "vendor files with more events and metrics" },
	{ "no-inherit", 'i', CLI_FLAG, FIELD(recording.target.opts.no_inherit), NULL,
	  "leave out new threads and children" },
	{ "timestamp", 'T', CLI_CUSTOM, 0, NULL, NULL, .parse = cli_recorded_anyway },
	{ "period", 'P', CLI_CUSTOM, 0, NULL, NULL, .parse = cli_recorded_anyway },
	{ 0 },
};

static struct sm_error *record(void *untyped, const sm_names *operands, int *status)
{
	const struct arguments *arguments = untyped;
	const char *path = arguments->output ? arguments->output : "perf.data";
	bool to_stdout = !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
	struct cli_record_job job = { .argv = operands->items,
				      .path = path,
				      .metrics = &arguments->metrics,
				      .output = to_stdout ? CLI_OUTPUT_TO_STDERR : CLI_OUTPUT_KEPT };
	struct cli_workload_result result;

	SM_TRY(cli_record_to_file(&arguments->recording, &job, &result));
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
		    "stackmeter record -e cycles,L1-dcache-load-misses --call-graph dwarf -- ./app\n"
		    "stackmeter record -M TopdownL1 -p 1234 --duration 10\n"
		    "stackmeter record -a -z --bundle -o system.data -- sleep 5",
	.groups =
		(const struct cli_group[]){ { "Options", options, 0 }, CLI_RECORDING_GROUPS(FIELD(recording)), { 0 } },
	.arguments_size = sizeof(struct arguments),
	.takes_workload = true,
	.run = record,
};
