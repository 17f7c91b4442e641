#include "../generate/generate.h"
#include "base/output.h"

static const struct {
	const char *name;
	struct sm_error *(*write)(struct sm_buf *out);
} listings[] = {
	{ "bash", cli_write_bash },
	{ "zsh", cli_write_zsh },
	{ "fish", cli_write_fish },
	{ "pages", cli_list_manuals },
};

static struct sm_error *generate(const sm_names *operands, struct sm_buf *out)
{
	const char *what = operands->count ? operands->items[0] : "";

	if (!strcmp(what, "man") && operands->count <= 2)
		return cli_write_manual(out, operands->items[1] ?: "stackmeter");
	for (size_t i = 0; operands->count == 1 && i < SM_COUNT(listings); i++)
		if (!strcmp(what, listings[i].name))
			return listings[i].write(out);
	return sm_error_new(SM_ERROR_USAGE, "say what to generate: bash, zsh, fish, pages or man [PAGE]");
}

static struct sm_error *run(void *arguments, const sm_names *operands, int *status)
{
	SM_AUTO(sm_output) *output = NULL;

	(void)arguments;
	*status = 0;
	SM_TRY(sm_output_open(NULL, &output));
	SM_TRY(generate(operands, &output->buf));
	return sm_output_commit(output);
}

const struct cli_command cli_generate = {
	.name = "generate",
	.summary = "Print shell completions or a man page",
	.usage = "bash | zsh | fish | pages | man [PAGE]",
	.description = "Prints the completions for a shell, the names of the man pages, or one of those pages. "
		       "Installing puts them all in place.",
	.examples = "source <(stackmeter generate bash)\n"
		    "stackmeter generate man stackmeter-report | man -l -",
	.run = run,
};
