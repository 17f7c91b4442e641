#include <ctype.h>

#include "base/text.h"
#include "generate.h"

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
	sm_buf_puts(out, command ? "stackmeter-" : "stackmeter");
	for (const char *at = command ? command->name : ""; *at; at++)
		sm_buf_add(out, *at == ' ' ? "-" : at, 1);
}

struct sm_error *cli_list_manuals(struct sm_buf *out)
{
	sm_buf_puts(out, "stackmeter\n");
	for (size_t i = 0; cli_any_command_at(i); i++) {
		add_page_name(out, cli_any_command_at(i));
		sm_buf_putc(out, '\n');
	}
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
	const struct cli_command *command;

	sm_buf_puts(out, ".SH COMMANDS\n");
	for (size_t i = 0; (command = cli_any_command_at(i)); i++) {
		if (cli_word_under(command, parent)) {
			sm_buf_puts(out, ".TP\n.BR ");
			add_page_name(out, command);
			add_line(out, " (1)\n", command->summary);
		}
	}
}

static struct sm_error *add_page(struct sm_buf *out, const char *page, const struct cli_command *command)
{
	static const struct cli_command program = {
		.name = "",
		.summary = "Counters and metrics per call path",
		.usage = "COMMAND [OPTION...]",
		.description =
			"Tells which call path has the bad IPC, cache misses, branch misses or top-down bottleneck, "
			"how sure that number is, and whether a change fixed it.\n\n"
			"Results go to standard output, or to -o FILE; progress and warnings go to standard error. "
			"The exit status is 0 for success, 1 if a requested gate failed, and 2 for bad usage or "
			"input. Commands that run a program pass on its status.",
		.examples = "stackmeter run -- ./app\nstackmeter report perf.data -o profile.html",
	};
	const struct cli_command *shown = command ?: &program;

	sm_buf_puts(out, ".TH ");
	for (const char *at = page; *at; at++)
		sm_buf_putc(out, (char)toupper((uint8_t)*at));
	sm_buf_printf(out, " 1 \"\" \"stackmeter " SM_VERSION "\"\n.SH NAME\n%s", page);
	add_line(out, " \\- ", shown->summary);
	sm_buf_printf(out, ".SH SYNOPSIS\n.B stackmeter%s%s\n", command ? " " : "", shown->name);
	add_line(out, "", shown->usage);
	add_line(out, ".SH DESCRIPTION\n", shown->description);
	if (!command || cli_has_subcommands(command))
		add_commands(out, command);
	SM_TRY(add_options(out, shown));
	if (shown->examples) {
		add_line(out, ".SH EXAMPLES\n.nf\n", shown->examples);
		sm_buf_puts(out, ".fi\n");
	}
	sm_buf_printf(out, ".SH SEE ALSO\n.BR %s (1)\n", command ? "stackmeter" : "perf");
	return NULL;
}

struct sm_error *cli_write_manual(struct sm_buf *out, const char *page)
{
	const struct cli_command *command;

	if (!strcmp(page, "stackmeter"))
		return add_page(out, page, NULL);
	for (size_t i = 0; (command = cli_any_command_at(i)); i++) {
		SM_SCOPED(sm_buf) name = { 0 };

		add_page_name(&name, command);
		if (!strcmp(page, sm_buf_text(&name)) || !strcmp(page, command->name))
			return add_page(out, sm_buf_text(&name), command);
	}
	return sm_error_new(SM_ERROR_USAGE, "no man page '%s'; 'stackmeter generate pages' lists them", page);
}
