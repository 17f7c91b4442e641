#include "export/annotation/annotate.h"

#include "base/text.h"
#include "reading.h"
#include "terminal.h"

enum { FORMAT_BY_EXTENSION = -1, FORMAT_TABLE, FORMAT_JSON };
enum { COLOR_AUTO, COLOR_ALWAYS };

struct arguments {
	struct sm_load_opts load;
	struct sm_report_opts report;
	struct sm_annotate_opts annotate;
	const char *output;
	int format, color;
	bool ignored;
};

static const char *const formats[] = { "table", "json", NULL };
static const char *const colors[] = { "auto", "always", "never", NULL };

#define AT(field) offsetof(struct arguments, field)
static const struct cli_option options[] = {
	{ "input", 'i', CLI_PATHS, AT(report.inputs), "FILE", "read this recording; - is standard input" },
	{ "symbol", 's', CLI_TEXT, AT(annotate.function), "FUNCTION", "the same as a plain FUNCTION" },
	{ "output", 'o', CLI_PATH, AT(output), "FILE", "write here; .json picks that format" },
	{ "format", 0, CLI_CHOICE, AT(format), "FORMAT", "what to write", formats },
	{ "show", 0, CLI_LIST, AT(report.show), "EVENT,...", "show only these events; shares are of the first" },
	{ "all", 0, CLI_FLAG, AT(annotate.everything), NULL,
	  "list every instruction, and every sampled copy of the function" },
	{ "color", 0, CLI_CHOICE, AT(color), "WHEN", "colour the table", colors },
	{ "stdio", 0, CLI_FLAG, AT(ignored) },
	{ NULL },
};

static const struct cli_group groups[] = {
	{ "Input and output", options, 0 },
	{ "Metrics", cli_metric_options, AT(report.metrics) },
	{ "Reading", cli_load_options, AT(load) },
	{ "Filters", cli_filter_options, AT(load.filter) },
	{ NULL },
};

static void init(void *context)
{
	((struct arguments *)context)->format = FORMAT_BY_EXTENSION;
}

static struct sm_error *run(void *context, const sm_names *operands, int *status)
{
	struct arguments *arguments = context;
	struct sm_report_opts *report = &arguments->report;
	const char *path = arguments->output;
	sm_names files = *operands;
	SM_SCOPED(sm_warnings) warnings = { 0 };
	SM_AUTO(sm_output) *output = NULL;

	(void)status;
	if (!arguments->annotate.function && files.count) {
		arguments->annotate.function = *files.items++;
		files.count--;
	}
	if (!arguments->annotate.function || !*arguments->annotate.function)
		return sm_error_new(SM_ERROR_USAGE,
				    "name the function to annotate; 'stackmeter report --by function' lists them");
	SM_TRY(cli_gather_inputs(&report->inputs, &files));
	SM_TRY(sm_refuse_overwrite(path, &report->inputs));
	arguments->annotate.json = arguments->format == FORMAT_BY_EXTENSION ? path && sm_ends_with(path, ".json")
									    : arguments->format == FORMAT_JSON;
	sm_load_for_view(&arguments->load, report->view.by);
	arguments->load.progress = cli_progress;
	report->load = &arguments->load;
	report->color = arguments->color == COLOR_AUTO ? cli_wants_color(path) : arguments->color == COLOR_ALWAYS;
	report->width = cli_width(path);
	SM_TRY(sm_output_open(path, &output));

	struct sm_error *error = sm_annotate(report, &arguments->annotate, output, &warnings);
	cli_progress_end();
	error = error ?: sm_output_commit(output);
	cli_print_warnings(&warnings);
	return error;
}

static void clear(void *context)
{
	sm_filter_clear(&((struct arguments *)context)->load.filter);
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
	.init = init,
	.run = run,
	.clear = clear,
};
