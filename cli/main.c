#include <errno.h>
#include <locale.h>

#include "base/file.h"
#include "base/text.h"
#include "dispatch.h"
#include "generate/generate.h"
#include "help.h"
#include "process.h"
#include "terminal.h"

#define VERSION_LINE "stackmeter " SM_VERSION "\n"

extern const struct cli_command cli_run, cli_report, cli_stat, cli_compare, cli_diff, cli_annotate, cli_record,
	cli_script, cli_inject, cli_list, cli_doctor, cli_eval, cli_fleet, cli_top, cli_diagnose;

static struct sm_error *generate(void *arguments, const sm_names *operands, int *status);

/* This command is here, as it describes the list that it is in. */
static const struct cli_command generate_command = {
	.name = "generate",
	.summary = "Print shell completions or a man page",
	.usage = "bash | zsh | fish | pages | man [PAGE]",
	.description = "Prints the completions for a shell, the names of the man pages, or one of those pages. "
		       "Installing puts them all in place.",
	.examples = "source <(stackmeter generate bash)\n"
		    "stackmeter generate man stackmeter-report | man -l -",
	.run = generate,
};

static const struct cli_command *const commands[] = {
	&cli_run,    &cli_diagnose, &cli_report, &cli_top,	    &cli_stat,	 &cli_compare,
	&cli_diff,   &cli_annotate, &cli_record, &cli_script,	    &cli_inject, &cli_list,
	&cli_doctor, &cli_eval,	    &cli_fleet,	 &generate_command, NULL,
};

static const struct cli_command program = {
	.name = "",
	.summary = "Counters and metrics per call path",
	.usage = "COMMAND [OPTION...]",
	.description = "Tells which call path has the bad IPC, cache misses, branch misses or top-down bottleneck, "
		       "how sure that number is, and whether a change fixed it.\n\n"
		       "Results go to standard output, or to -o FILE; progress and warnings go to standard error. "
		       "The exit status is 0 for success, 1 if a requested gate failed, and 2 for bad usage or "
		       "input. Commands that run a program pass on its status.",
	.examples = "stackmeter run -- ./app\nstackmeter report perf.data -o profile.html",
	.subcommands = commands,
};

static struct sm_error *generate(void *arguments, const sm_names *operands, int *status)
{
	(void)arguments;
	*status = 0;
	return cli_generate(&program, operands);
}

static struct sm_error *find_command(const char *name, const struct cli_command **out)
{
	SM_AUTO_FREE sm_names names = { 0 };
	SM_SCOPED(sm_buf) hint = { 0 };

	for (size_t i = 0; (*out = commands[i]); i++) {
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
	const struct cli_command *command = &program;

	if (argc < 2) {
		*status = CLI_STATUS_FAILED;
		return cli_print_help(&program);
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "version"))
		return sm_file_write_all(STDOUT_FILENO, "standard output", VERSION_LINE, strlen(VERSION_LINE));
	if (!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		if (argc > 2)
			SM_TRY(find_command(argv[2], &command));
		return cli_print_help(command);
	}
	SM_TRY(find_command(argv[1], &command));
	if (!command->takes_workload && command != &cli_compare) /* workloads inherit the limit */
		cli_process_allow_many_files();
	return cli_dispatch(command, argc - 1, argv + 1, status);
}

int main(int argc, char **argv)
{
	int status = 0;

	/* Names are UTF-8 whatever the user's locale, and numbers must not follow it. */
	setlocale(LC_CTYPE, "C.UTF-8");
	cli_process_prepare();

	SM_AUTO(sm_error) *error = run(argc, argv, &status);
	if (!error)
		return status;
	/* A reader that has seen enough, such as head, is no failure to talk about. A recording that is cut off is. */
	if (sm_error_errno(error) == EPIPE && (argc < 2 || strcmp(argv[1], "record") != 0))
		return CLI_STATUS_CLOSED_PIPE;

	const char *message = sm_error_message(error);
	cli_say(NULL, "%s%s", message,
		sm_error_errno(error) == EMFILE && !strstr(message, "ulimit") ? "; raise 'ulimit -n'" : "");
	return CLI_STATUS_FAILED;
}
