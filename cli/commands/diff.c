#include "comparing.h"

struct arguments {
	struct cli_comparing comparing;
	sm_names plain; /* -i */
};

static const struct cli_option options[] = {
	{ "base", 0, CLI_GREEDY, offsetof(struct arguments, comparing.job.inputs[SM_BASE]), "FILE...",
	  "profiles from before the change, one for each run" },
	{ "new", 0, CLI_GREEDY, offsetof(struct arguments, comparing.job.inputs[SM_NEW]), "FILE...",
	  "profiles from after it" },
	{ "input", 'i', CLI_PATHS, offsetof(struct arguments, plain), "FILE", "the same as a plain FILE" },
	{ 0 },
};

static struct sm_error *assign_sides(struct arguments *arguments, const sm_names *operands)
{
	sm_names *inputs = arguments->comparing.job.inputs, *plain = &arguments->plain;
	size_t empty_sides = (size_t)!inputs[SM_BASE].count + !inputs[SM_NEW].count, used = 0, from_stdin = 0;

	sm_vec_each (operand, operands)
		SM_TRY(sm_vec_push(plain, *operand));
	if (plain->count != empty_sides)
		return sm_error_new(SM_ERROR_USAGE,
				    "give two profiles, or --base FILE... --new FILE... for several runs a side");
	for (sm_names *side = inputs; side < inputs + 2; side++) {
		if (!side->count)
			SM_TRY(sm_vec_push(side, plain->items[used++]));
		sm_vec_each (path, side)
			from_stdin += !strcmp(*path, "-");
	}
	return from_stdin > 1 ? sm_error_new(SM_ERROR_USAGE, "standard input can be only one of the runs") : NULL;
}

static struct sm_error *run(void *context, const sm_names *operands, int *status)
{
	struct arguments *arguments = context;

	SM_TRY(assign_sides(arguments, operands));
	return cli_comparing_run(&arguments->comparing, status);
}

const struct cli_command cli_diff = {
	.name = "diff",
	.summary = "Tell what changed between profiles, and whether it is more than noise",
	.usage = "[OPTION...] BASE NEW | --base FILE... --new FILE...",
	.description =
		"Compares any profiles that `report` reads. Several files on a side are repeated runs: they measure "
		"the noise, so give about five a side. With one a side, only exact counts get a verdict.\n\n"
		"A verdict is higher, lower or unclear. Verdicts allow for the number of rows and columns: an "
		"unchanged program gets any at all less than one time in twenty.",
	.examples = "stackmeter diff --base old-*.data --new new-*.data\n"
		    "stackmeter diff --base old-*.data --new new-*.data --fail-on 'cycles>+5%' -o comment.md\n"
		    "stackmeter diff before.mm_profdata after.mm_profdata",
	.groups =
		(const struct cli_group[]){
			{ "Inputs", options, 0 },
			CLI_COMPARING_GROUPS(offsetof(struct arguments, comparing)),
			{ "Filters", cli_filter_options, offsetof(struct arguments, comparing.job.load.filter) },
			{ 0 },
		},
	.arguments_size = sizeof(struct arguments),
	.run = run,
};
