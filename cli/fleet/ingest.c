#include "fleet.h"

struct arguments {
	const char *dataset;
	sm_names inputs, labels;
	const char *symfs, *kallsyms, *build_id_dir;
	bool no_inline;
	sm_names columns;
	struct cli_cluster cluster;
};

#define AT(field) offsetof(struct arguments, field)

static const struct cli_option options[] = {
	{ "output", 'o', CLI_PATH, AT(dataset), "DATASET", "the folder or URL to add to; made if missing" },
	{ "input", 'i', CLI_PATHS, AT(inputs), "FILE", "another way to name a recording" },
	{ "label", 0, CLI_REPEATED, AT(labels), "KEY=VALUE", "label these recordings, such as service=web" },
	{ 0 },
};

static const struct cli_option reading_options[] = {
	{ "symfs", 0, CLI_PATH, AT(symfs), "DIR", "look for binaries under this folder" },
	{ "kallsyms", 0, CLI_PATH, AT(kallsyms), "FILE", "the recorded kernel's symbols" },
	{ "buildid-dir", 0, CLI_PATH, AT(build_id_dir), "DIR", "the build-id cache" },
	{ "no-inline", 0, CLI_FLAG, AT(no_inline), NULL, "leave out inlined functions" },
	{ "columns", 0, CLI_LIST, AT(columns), "NAME,...", "name the value columns of each folded file" },
	{ 0 },
};

static struct sm_error *run(void *parsed, const sm_names *operands, int *status)
{
	struct arguments *arguments = parsed;
	SM_SCOPED(sm_buf) request = { 0 };
	struct sm_json json = { .out = &request };

	sm_vec_each (operand, operands)
		SM_TRY(sm_vec_push(&arguments->inputs, *operand));
	if (!arguments->inputs.count || !arguments->dataset)
		return sm_error_new(SM_ERROR_USAGE, "usage: stackmeter fleet ingest FILE... -o DATASET");
	cli_fleet_begin_request(&json, "ingest", &arguments->cluster);
	sm_json_string(&json, "dataset", arguments->dataset);
	cli_fleet_add_list(&json, "labels", &arguments->labels);
	sm_json_begin_object(&json, "load");
	sm_json_string(&json, "symfs", arguments->symfs);
	sm_json_string(&json, "kallsyms", arguments->kallsyms);
	sm_json_string(&json, "build_id_dir", arguments->build_id_dir);
	sm_json_bool(&json, "inline", !arguments->no_inline);
	cli_fleet_add_list(&json, "columns", &arguments->columns);
	sm_json_end_object(&json);
	return cli_fleet_serve(&json, &arguments->inputs, status);
}

const struct cli_command cli_fleet_ingest = {
	.name = "fleet ingest",
	.summary = "Read recordings into a Parquet dataset",
	.usage = "FILE... -o DATASET [OPTION...]",
	.description =
		"Reads and symbolizes recordings on Dask workers, and stores their self counts by call path. A FILE "
		"may "
		"be a folder, an fsspec URL or a quoted pattern. Each recording is labelled with its host, cpu_model, "
		"kernel, arch and time, and with every folder in its path that is named KEY=VALUE.\n\n"
		"A recording that is already there is not added again, so the command can be repeated or resumed. A "
		"bad "
		"file is reported and skipped, and the exit status is then 2.",
	.examples = "stackmeter fleet ingest recordings/ -o fleet --label service=web\n"
		    "stackmeter fleet ingest 's3://perf/**/*.data' -o s3://perf-tables --scheduler tcp://head:8786",
	.groups = (const struct cli_group[]){ { "Dataset", options, 0 },
					      { "Cluster", cli_cluster_options, AT(cluster) },
					      { "Reading, on the workers", reading_options, 0 },
					      { 0 } },
	.arguments_size = sizeof(struct arguments),
	.run = run,
};
