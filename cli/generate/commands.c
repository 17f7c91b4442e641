#include "fleet/fleet.h"
#include "generate.h"

const struct cli_command *cli_any_command_at(size_t index)
{
	const struct cli_command *command;

	for (size_t i = 0; (command = cli_command_at(i)); i++) {
		if (!index--)
			return command;
		for (size_t sub = 0; cli_fleet_commands[sub]; sub++)
			if (cli_word_under(cli_fleet_commands[sub], command) && !index--)
				return cli_fleet_commands[sub];
	}
	return NULL;
}

const char *cli_word_under(const struct cli_command *command, const struct cli_command *parent)
{
	const char *space = strchr(command->name, ' ');

	if (!parent || !space)
		return parent || space ? NULL : command->name;

	size_t length = (size_t)(space - command->name);
	return !strncmp(command->name, parent->name, length) && !parent->name[length] ? space + 1 : NULL;
}

bool cli_has_subcommands(const struct cli_command *command)
{
	for (size_t i = 0; cli_any_command_at(i); i++)
		if (cli_word_under(cli_any_command_at(i), command))
			return true;
	return false;
}

struct sm_error *cli_shown_options(const struct cli_command *command, cli_option_list *options)
{
	size_t kept = 0;

	SM_TRY(cli_list_options(command, options));
	sm_vec_each (bound, options)
		if (bound->option->help)
			options->items[kept++] = *bound;
	options->count = kept;
	return NULL;
}
