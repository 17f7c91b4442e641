#include "ops/annotate.h"

#include "reading.h"
#include "terminal.h"

struct arguments {
	struct sm_report_job job;
	const char *function, *output, *format;
	int color;
	bool everything, ignored;
};

#define AT(field) offsetof(struct arguments, field)
static const struct cli_option options[] = {
	{ "input", 'i', CLI_PATHS, AT(job.inputs), "FILE", "read this recording; - is standard input" },
	{ "symbol", 's', CLI_TEXT, AT(function), "FUNCTION", "the same as a plain FUNCTION" },
	{ "output", 'o', CLI_PATH, AT(output), "FILE", "write here; .json picks that format" },
	{ "format", 0, CLI_TEXT, AT(format), "FORMAT", "what to write", sm_annotate_formats },
	{ "show", 0, CLI_LIST, AT(job.opts.show), "EVENT,...", "show only these events; shares are of the first" },
	{ "all", 0, CLI_FLAG, AT(everything), NULL, "list every instruction, and every sampled copy of the function" },
	{ "color", 0, CLI_CHOICE, AT(color), "WHEN", "colour the table", cli_color_choices },
	{ "stdio", 0, CLI_FLAG, AT(ignored) },
	{ NULL },
};

static const struct cli_group groups[] = {
	{ "Input and output", options, 0 },
	{ "Metrics", cli_metric_options, AT(job.opts.metrics) },
	{ "Reading", cli_load_options, AT(job.load) },
	{ "Filters", cli_filter_options, AT(job.load.filter) },
	{ NULL },
};

static struct sm_error *run(void *context, const sm_names *operands, int *status)
{
	struct arguments *arguments = context;
	struct sm_report_job *job = &arguments->job;
	const char *path = arguments->output;
	sm_names files = *operands;
	SM_SCOPED(sm_annotated) annotated = { .everything = arguments->everything };
	SM_SCOPED(sm_warnings) warnings = { 0 };
	SM_AUTO(sm_output) *output = NULL;
	bool is_json;

	(void)status;
	SM_TRY(sm_annotate_format(arguments->format, path, &is_json));
	if (!arguments->function && files.count) {
		arguments->function = *files.items++;
		files.count--;
	}
	if (!arguments->function || !*arguments->function)
		return sm_error_new(SM_ERROR_USAGE,
				    "name the function to annotate; 'stackmeter report --by function' lists them");
	SM_TRY(cli_gather_inputs(&job->inputs, &files));
	SM_TRY(sm_refuse_overwrite(path, &job->inputs));
	job->load.progress = cli_progress;
	job->opts.color = cli_choose_color(arguments->color, path);
	job->opts.width = cli_width(path);
	SM_TRY(sm_output_open(path, &output));

	struct sm_error *error = sm_annotate(job, arguments->function, &annotated, &warnings);
	cli_progress_end();
	error = error ?: sm_annotated_write(&annotated, is_json, output);
	cli_print_warnings(&warnings);
	return error;
}

const struct cli_command cli_annotate = {
	.name = "annotate",
	.summary = "show a function's source and instructions with counters",
	.usage = "[OPTIONS] FUNCTION [FILE...]",
	.description = "Shows the counters and metrics, with 95% intervals, of each source line and instruction of a "
		       "function, "
		       "including the code inlined into it and excluding what it calls. FUNCTION is a name as 'report' "
		       "prints it; "
		       "scopes and template arguments may be left out, and it may be an inlined function. The default "
		       "FILE is perf.data.",
	.examples = "stackmeter annotate scan\n"
		    "stackmeter annotate Parser::next -M ipc app.data\n"
		    "stackmeter annotate scan --format json",
	.groups = groups,
	.arguments_size = sizeof(struct arguments),
	.run = run,
};
