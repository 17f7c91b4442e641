/* Man pages and shell completions, from the same tables as the help. */
#pragma once

#include "options.h"

/** Every command, each followed by its subcommands, whose names have two words. NULL past the last. */
const struct cli_command *cli_any_command_at(size_t index);

/** The last word of the name of @command if it lies right under @parent (NULL: the program); else NULL. */
const char *cli_word_under(const struct cli_command *command, const struct cli_command *parent);

bool cli_has_subcommands(const struct cli_command *command);

/** The options that help shows. */
struct sm_error *cli_shown_options(const struct cli_command *command, cli_option_list *options);

static inline bool cli_takes_path(const struct cli_option *option)
{
	return option->kind == CLI_PATH || option->kind == CLI_PATHS || option->kind == CLI_GREEDY;
}

struct sm_error *cli_list_manuals(struct sm_buf *out);
/** @page is "stackmeter", "stackmeter-report" or the like. */
struct sm_error *cli_write_manual(struct sm_buf *out, const char *page);

struct sm_error *cli_write_bash(struct sm_buf *out);
struct sm_error *cli_write_zsh(struct sm_buf *out);
struct sm_error *cli_write_fish(struct sm_buf *out);
