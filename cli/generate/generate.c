#include "generate.h"

#include "base/output.h"
#include "writers.h"

static const struct {
	const char *name;
	struct sm_error *(*write)(struct sm_buf *out, const struct cli_command *program);
} listings[] = {
	{ "bash", cli_write_bash },
	{ "zsh", cli_write_zsh },
	{ "fish", cli_write_fish },
	{ "pages", cli_list_manuals },
};

static struct sm_error *generate(const struct cli_command *program, const sm_names *operands, struct sm_buf *out)
{
	const char *what = operands->count ? operands->items[0] : "";

	if (!strcmp(what, "man") && operands->count <= 2)
		return cli_write_manual(out, program, operands->items[1] ?: "stackmeter");
	for (size_t i = 0; operands->count == 1 && i < SM_COUNT(listings); i++)
		if (!strcmp(what, listings[i].name))
			return listings[i].write(out, program);
	return sm_error_new(SM_ERROR_USAGE, "say what to generate: bash, zsh, fish, pages or man [PAGE]");
}

struct sm_error *cli_generate(const struct cli_command *program, const sm_names *operands)
{
	SM_AUTO(sm_output) *output = NULL;

	SM_TRY(sm_output_open(NULL, &output));
	SM_TRY(generate(program, operands, &output->buf));
	return sm_output_commit(output);
}
