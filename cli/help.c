#include "help.h"

#include "base/output.h"

enum { WIDTH = 100, HELP_COLUMN = 30 };

/* Fills lines word by word, starting in @column and going on in @indent. */
static void wrap(struct sm_buf *out, const char *text, size_t column, size_t indent)
{
	while (*text) {
		size_t length = strcspn(text, " \n");

		if (column > indent && column + 1 + length > WIDTH) {
			sm_buf_putc(out, '\n');
			column = 0;
		}

		size_t gap = column > indent ? 1 : indent - column;
		sm_buf_repeat(out, ' ', gap);
		sm_buf_add(out, text, length);
		column += gap + length;
		text += length;
		if (*text == '\n') {
			sm_buf_putc(out, '\n');
			column = 0;
		}
		text += !!*text;
	}
	sm_buf_putc(out, '\n');
}

static void describe_option(struct sm_buf *out, const struct cli_bound_option *bound)
{
	const struct cli_option *option = bound->option;
	SM_SCOPED(sm_buf) help = { 0 };
	size_t start = out->size;

	if (bound->letter)
		sm_buf_printf(out, "  -%c, --%s", bound->letter, option->name);
	else
		sm_buf_printf(out, "      --%s", option->name);
	if (option->argument)
		sm_buf_printf(out, option->optional ? "[=%s]" : " %s", option->argument);
	if (out->size - start >= HELP_COLUMN - 1) {
		sm_buf_putc(out, '\n');
		start = out->size;
	}
	sm_buf_puts(&help, option->help);
	for (size_t i = 0; option->choices && option->choices[i]; i++)
		sm_buf_printf(&help, "%s%s", i ? ", " : ": ", option->choices[i]);
	wrap(out, sm_buf_text(&help), out->size - start, HELP_COLUMN);
}

static struct sm_error *describe_command(struct sm_buf *out, const struct cli_command *command)
{
	SM_AUTO_FREE cli_option_list options = { 0 };
	const char *title = "";

	SM_TRY(cli_shown_options(command, &options));
	sm_buf_printf(out, "usage: stackmeter %s %s\n\n", command->name, command->usage);
	wrap(out, command->description, 0, 0);
	sm_vec_each (bound, &options) {
		if (strcmp(bound->group->title, title) != 0) {
			title = bound->group->title;
			sm_buf_printf(out, "\n%s:\n", title);
		}
		describe_option(out, bound);
	}
	if (command->examples)
		sm_buf_puts(out, "\nExamples:\n");
	for (const char *line = command->examples; line && *line;) {
		size_t length = strcspn(line, "\n");

		sm_buf_printf(out, "  %.*s\n", (int)length, line);
		line += length + !!line[length];
	}
	return NULL;
}

static void list_commands(struct sm_buf *out, const struct cli_command *const *commands)
{
	sm_buf_puts(out, "usage: stackmeter COMMAND [OPTIONS]\n\n"
			 "Which call path has the bad IPC, cache misses or branch misses, and how sure that is.\n\n");
	for (; *commands; commands++)
		sm_buf_printf(out, "  %-10s %s\n", (*commands)->name, (*commands)->summary);
	sm_buf_puts(out, "\n'stackmeter COMMAND --help' describes one. Start with: stackmeter run -- ./app\n");
}

struct sm_error *cli_print_help(const struct cli_command *command)
{
	SM_AUTO(sm_output) *output = NULL;

	SM_TRY(sm_output_open(NULL, &output));
	if (*command->name)
		SM_TRY(describe_command(&output->buf, command));
	else
		list_commands(&output->buf, command->subcommands);
	return sm_output_commit(output);
}
