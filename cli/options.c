#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

struct sm_error *cli_list_options(const struct cli_command *command, cli_option_list *options)
{
	for (const struct cli_group *group = command->groups; group && group->title; group++) {
		for (const struct cli_option *option = group->options; option->name; option++) {
			struct cli_bound_option bound = { option, group, option->letter };
			bool taken = false;

			sm_vec_each (earlier, options) {
				taken |= !strcmp(earlier->option->name, option->name);
				if (earlier->letter == bound.letter)
					bound.letter = 0;
			}
			if (!taken)
				SM_TRY(sm_vec_push(options, bound));
		}
	}
	return NULL;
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

struct sm_error *cli_parse_u64(const char *text, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, 10);
	if (!isdigit((uint8_t)*text) || *end || errno)
		return sm_error_new(SM_ERROR_USAGE, "'%s' is not a whole number from 0 up", text);
	return NULL;
}

struct sm_error *cli_parse_double(const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	if (end == text || *end || !isfinite(*value))
		return sm_error_new(SM_ERROR_USAGE, "'%s' is not a number", text);
	return NULL;
}
