/* Each of these appends a text about @program and all the commands under it. */
#pragma once

#include "options.h"

/** The word that selects @command among its siblings: "diff" for "fleet diff". */
static inline const char *cli_last_word(const struct cli_command *command)
{
	const char *space = strchr(command->name, ' ');

	return space ? space + 1 : command->name;
}

static inline bool cli_takes_path(const struct cli_option *option)
{
	return option->kind == CLI_PATH || option->kind == CLI_PATHS || option->kind == CLI_GREEDY;
}

struct sm_error *cli_list_manuals(struct sm_buf *out, const struct cli_command *program);
/** @page is "stackmeter", "stackmeter-report" or the like. */
struct sm_error *cli_write_manual(struct sm_buf *out, const struct cli_command *program, const char *page);

struct sm_error *cli_write_bash(struct sm_buf *out, const struct cli_command *program);
struct sm_error *cli_write_zsh(struct sm_buf *out, const struct cli_command *program);
struct sm_error *cli_write_fish(struct sm_buf *out, const struct cli_command *program);
