#include "base/text.h"
#include "export/samples.h"
#include "reading.h"
#include "terminal.h"
#include "tracepoints/printer.h"

enum { FORMAT_TEXT, FORMAT_JSONL, FORMAT_UNSET };

struct arguments {
	struct sm_load_opts load;
	sm_names inputs;
	const char *output;
	int format;
	bool nanoseconds;
};

static const char *const formats[] = { "text", "jsonl", NULL };

#define AT(field) offsetof(struct arguments, field)
static const struct cli_option options[] = {
	{ "input", 'i', CLI_PATHS, AT(inputs), "FILE", "read this file; - is standard input" },
	{ "output", 'o', CLI_PATH, AT(output), "FILE", "write here" },
	{ "format", 0, CLI_CHOICE, AT(format), "FORMAT", "what to write", formats },
	{ "ns", 0, CLI_FLAG, AT(nanoseconds), NULL, "print times to the nanosecond" },
	{ NULL },
};

static const struct cli_group groups[] = {
	{ "Input and output", options, 0 },
	{ "Filters", cli_filter_options, AT(load.filter) },
	{ "Reading", cli_load_options, AT(load) },
	{ NULL },
};

static void init(void *context)
{
	struct arguments *arguments = context;

	arguments->format = FORMAT_UNSET;
	arguments->load.names_data = true;
}

static struct sm_error *run(void *context, const sm_names *operands, int *status)
{
	struct arguments *arguments = context;
	SM_SCOPED(sm_warnings) warnings = { 0 };
	SM_AUTO(sm_output) *output = NULL;

	(void)status;
	SM_TRY(cli_gather_inputs(&arguments->inputs, operands));
	SM_TRY(sm_refuse_overwrite(arguments->output, &arguments->inputs));
	SM_TRY(sm_output_open(arguments->output, &output));
	if (arguments->format == FORMAT_UNSET)
		arguments->format =
			arguments->output && sm_ends_with(arguments->output, ".jsonl") ? FORMAT_JSONL : FORMAT_TEXT;

	SM_SCOPED(sm_sample_printer) printer = sm_sample_printer_make(output, arguments->nanoseconds);
	SM_SCOPED(cli_tracepoint_printer) text = { &printer, &warnings };
	struct sm_sample_visitor visitor = { cli_tracepoint_print, &text };
	if (arguments->format == FORMAT_JSONL)
		visitor = (struct sm_sample_visitor){ sm_print_sample_json, &printer };
	sm_vec_each (input, &arguments->inputs) {
		SM_TRY(sm_walk(*input, &arguments->load, visitor, &warnings));
		SM_TRY(cli_tracepoint_finish(&text));
		sm_sample_printer_clear(&printer);
	}
	SM_TRY(sm_output_commit(output));
	cli_print_warnings(&warnings);
	return NULL;
}

const struct cli_command cli_script = {
	.name = "script",
	.summary = "print single samples, as perf-style text or JSON lines",
	.usage = "[OPTIONS] [FILE]",
	.description = "Prints each sample of a perf.data in time order, or of perf script text as it comes, with its "
		       "call path, its branches "
		       "and a tracepoint's fields. A counter that was read in a group gives one sample for each "
		       "change. Addresses are "
		       "those at run time.",
	.examples = "stackmeter script perf.data\n"
		    "stackmeter script --format jsonl --tid 4100 --time 50.1,50.2",
	.groups = groups,
	.arguments_size = sizeof(struct arguments),
	.init = init,
	.run = run,
};
