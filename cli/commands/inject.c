#include "ops/inject.h"

#include <inttypes.h>

#include "options.h"
#include "pt/itrace.h"
#include "terminal.h"

#define AT(field) offsetof(struct sm_inject_opts, field)

static const struct cli_option options[] = {
	{ "input", 'i', CLI_PATH, AT(input), "FILE", "the recording with a trace (default: perf.data)" },
	{ "output", 'o', CLI_PATH, AT(output), "FILE", "the recording to write; - is standard output" },
	{ "itrace", 0, CLI_TEXT, AT(load.itrace), "LETTERS",
	  "what to take from the trace: L and G add branch stacks and call chains to samples (the default); i, b, c "
	  "and r make new samples, which l and g give stacks",
	  .optional = true },
	{ "mispred-all", 0, CLI_FLAG, AT(mispredict_all), NULL,
	  "mark every added branch as mispredicted, as AutoFDO needs" },
	{ "strip", 0, CLI_FLAG, AT(strip), NULL, "leave out the recorded samples when new ones are made" },
	{ "symfs", 0, CLI_PATH, AT(load.symfs), "DIR", "look for the traced binaries under this folder" },
	{ 0 },
};

static struct sm_error *check(struct sm_inject_opts *opts, const sm_names *operands)
{
	struct sm_itrace itrace;

	if (operands->count + !!opts->input > 1)
		return sm_error_new(SM_ERROR_USAGE, "inject reads one recording; name the one to write with -o");
	if (!opts->input)
		opts->input = operands->count ? operands->items[0] : "perf.data";
	if (!opts->output || (!strcmp(opts->output, "-") && cli_is_terminal(opts->output)))
		return sm_error_new(SM_ERROR_USAGE, "inject writes a recording; name it with -o FILE");
	if (!opts->load.itrace || !*opts->load.itrace)
		opts->load.itrace = "LGe";
	SM_TRY(sm_itrace_parse(opts->load.itrace, &itrace));
	if (!itrace.instructions && !itrace.branches && !itrace.added_chain && !itrace.added_branches)
		return sm_error_new(SM_ERROR_USAGE, "--itrace=%s adds nothing; it needs one of L, G, i, b, c and r",
				    opts->load.itrace);
	return NULL;
}

static struct sm_error *run(void *arguments, const sm_names *operands, int *status)
{
	struct sm_inject_opts *opts = arguments;
	SM_SCOPED(sm_warnings) warnings = { 0 };
	uint64_t samples;

	(void)status;
	SM_TRY(check(opts, operands));
	opts->load.progress = cli_progress;

	struct sm_error *error = sm_inject(opts, &samples, &warnings);
	cli_progress_end();
	SM_TRY(error);
	cli_print_warnings(&warnings);
	cli_say(NULL, "wrote %" PRIu64 " samples to %s", samples,
		strcmp(opts->output, "-") ? opts->output : "standard output");
	return NULL;
}

const struct cli_command cli_inject = {
	.name = "inject",
	.summary = "Turn a recording's Intel PT trace into ordinary stacks and samples",
	.usage = "[OPTIONS] [FILE] -o FILE",
	.description =
		"Decodes the trace, and writes a perf.data without it in which the samples have their branch stacks "
		"and call chains. The result is far smaller, needs no decoder, and is read by perf and by tools "
		"that expect LBR records.",
	.examples = "stackmeter inject --itrace=LG perf.data -o stacks.data\n"
		    "stackmeter inject --itrace=i100usle --strip --mispred-all -o autofdo.data",
	.groups = (const struct cli_group[]){ { "Options", options, 0 }, { 0 } },
	.arguments_size = sizeof(struct sm_inject_opts),
	.run = run,
};
