#include <ctype.h>

#include "base/text.h"
#include "writers.h"

static void add_text(struct sm_buf *out, const char *text)
{
	while (*text) {
		bool starts_line = !out->size || out->data[out->size - 1] == '\n';
		uint32_t c = sm_utf8_next(&text);

		if (starts_line && (c == '.' || c == ' '))
			sm_buf_puts(out, "\\&");
		if (c == '-')
			sm_buf_puts(out, "\\-");
		else if (c == '\\')
			sm_buf_puts(out, "\\e");
		else if (c == '\'')
			sm_buf_puts(out, "\\(aq");
		else if (c > '~')
			sm_buf_printf(out, "\\[u%04X]", c);
		else if (c == '\n' && *text == '\n')
			sm_buf_puts(out, "\n.PP");
		else if (c == '\n' && *text == ' ')
			sm_buf_puts(out, "\n.br\n");
		else
			sm_buf_putc(out, (char)c);
	}
}

static void add_line(struct sm_buf *out, const char *before, const char *text)
{
	sm_buf_puts(out, before);
	add_text(out, text);
	if (out->size && out->data[out->size - 1] != '\n')
		sm_buf_putc(out, '\n');
}

static void add_page_name(struct sm_buf *out, const struct cli_command *command)
{
	sm_buf_puts(out, *command->name ? "stackmeter-" : "stackmeter");
	for (const char *at = command->name; *at; at++)
		sm_buf_add(out, *at == ' ' ? "-" : at, 1);
}

struct sm_error *cli_list_manuals(struct sm_buf *out, const struct cli_command *program)
{
	add_page_name(out, program);
	sm_buf_putc(out, '\n');
	cli_each_subcommand (sub, program)
		SM_TRY(cli_list_manuals(out, *sub));
	return NULL;
}

static void add_option(struct sm_buf *out, const struct cli_bound_option *bound)
{
	const struct cli_option *option = bound->option;

	sm_buf_puts(out, ".TP\n\\fB");
	if (bound->letter)
		sm_buf_printf(out, "\\-%c\\fR, \\fB", bound->letter);
	sm_buf_puts(out, "\\-\\-");
	add_text(out, option->name);
	if (option->argument) {
		sm_buf_puts(out, option->optional ? "\\fR[=\\fI" : " \\fI");
		add_text(out, option->argument);
	}
	sm_buf_puts(out, option->optional ? "\\fR]\n" : "\\fR\n");
	add_text(out, option->help);
	for (size_t i = 0; option->choices && option->choices[i]; i++) {
		sm_buf_puts(out, i ? ", " : ": ");
		add_text(out, option->choices[i]);
	}
	sm_buf_putc(out, '\n');
}

static struct sm_error *add_options(struct sm_buf *out, const struct cli_command *command)
{
	SM_AUTO_FREE cli_option_list options = { 0 };
	const char *title = "";

	SM_TRY(cli_shown_options(command, &options));
	if (options.count)
		sm_buf_puts(out, ".SH OPTIONS\n");
	sm_vec_each (bound, &options) {
		if (strcmp(bound->group->title, title) != 0) {
			title = bound->group->title;
			add_line(out, ".SS ", title);
		}
		add_option(out, bound);
	}
	return NULL;
}

static void add_commands(struct sm_buf *out, const struct cli_command *parent)
{
	sm_buf_puts(out, ".SH COMMANDS\n");
	cli_each_subcommand (sub, parent) {
		sm_buf_puts(out, ".TP\n.BR ");
		add_page_name(out, *sub);
		add_line(out, " (1)\n", (*sub)->summary);
	}
}

static struct sm_error *add_page(struct sm_buf *out, const char *page, const struct cli_command *command)
{
	sm_buf_puts(out, ".TH ");
	for (const char *at = page; *at; at++)
		sm_buf_putc(out, (char)toupper((uint8_t)*at));
	sm_buf_printf(out, " 1 \"\" \"stackmeter " SM_VERSION "\"\n.SH NAME\n%s", page);
	add_line(out, " \\- ", command->summary);
	sm_buf_printf(out, ".SH SYNOPSIS\n.B stackmeter%s%s\n", *command->name ? " " : "", command->name);
	add_line(out, "", command->usage);
	add_line(out, ".SH DESCRIPTION\n", command->description);
	if (command->subcommands)
		add_commands(out, command);
	SM_TRY(add_options(out, command));
	if (command->examples) {
		add_line(out, ".SH EXAMPLES\n.nf\n", command->examples);
		sm_buf_puts(out, ".fi\n");
	}
	sm_buf_printf(out, ".SH SEE ALSO\n.BR %s (1)\n", *command->name ? "stackmeter" : "perf");
	return NULL;
}

/* Appends nothing if @page is not that of @command or of one under it. */
static struct sm_error *find_page(struct sm_buf *out, const char *page, const struct cli_command *command)
{
	SM_SCOPED(sm_buf) name = { 0 };

	add_page_name(&name, command);
	if (!strcmp(page, sm_buf_text(&name)) || (*page && !strcmp(page, command->name)))
		return add_page(out, sm_buf_text(&name), command);
	cli_each_subcommand (sub, command)
		SM_TRY(find_page(out, page, *sub));
	return NULL;
}

struct sm_error *cli_write_manual(struct sm_buf *out, const struct cli_command *program, const char *page)
{
	size_t before = out->size;

	SM_TRY(find_page(out, page, program));
	if (out->size > before)
		return NULL;
	return sm_error_new(SM_ERROR_USAGE, "no man page '%s'; 'stackmeter generate pages' lists them", page);
}
