#include <locale.h>
#include <stdio.h>

#include "base/text.h"
#include "help.h"
#include "terminal.h"

enum { STATUS_BAD_INPUT = 2 };

extern const struct cli_command cli_run, cli_report, cli_stat, cli_compare, cli_diff, cli_annotate, cli_record,
	cli_script, cli_inject, cli_list, cli_doctor, cli_eval, cli_fleet, cli_generate;

const struct cli_command *cli_command_at(size_t index)
{
	static const struct cli_command *const commands[] = { &cli_run,	   &cli_report,	  &cli_stat,   &cli_compare,
							      &cli_diff,   &cli_annotate, &cli_record, &cli_script,
							      &cli_inject, &cli_list,	  &cli_doctor, &cli_eval,
							      &cli_fleet,  &cli_generate };

	return index < SM_COUNT(commands) ? commands[index] : NULL;
}

static struct sm_error *find_command(const char *name, const struct cli_command **out)
{
	SM_AUTO_FREE sm_names names = { 0 };
	SM_SCOPED(sm_buf) hint = { 0 };

	for (size_t i = 0; (*out = cli_command_at(i)); i++) {
		if (!strcmp((*out)->name, name))
			return NULL;
		SM_TRY(sm_vec_push(&names, (*out)->name));
	}
	sm_text_suggest(&hint, name, names.items, names.count);
	return sm_error_new(SM_ERROR_USAGE, "unknown command '%s'%s\n'stackmeter --help' lists the commands", name,
			    sm_buf_text(&hint));
}

static struct sm_error *run(int argc, char **argv, int *status)
{
	const struct cli_command *command = NULL;

	if (argc < 2) {
		*status = STATUS_BAD_INPUT;
		return cli_print_help(NULL);
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "version")) {
		puts("stackmeter " SM_VERSION);
		return NULL;
	}
	if (!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		if (argc > 2)
			SM_TRY(find_command(argv[2], &command));
		return cli_print_help(command);
	}
	SM_TRY(find_command(argv[1], &command));
	return cli_dispatch(command, argc - 1, argv + 1, status);
}

int main(int argc, char **argv)
{
	int status = 0;

	/* Names are UTF-8 whatever the user's locale, and numbers must not follow it. */
	setlocale(LC_CTYPE, "C.UTF-8");

	SM_AUTO(sm_error) *error = run(argc, argv, &status);
	if (!error)
		return status;
	cli_say(NULL, "%s", sm_error_message(error));
	return STATUS_BAD_INPUT;
}
