/* Help on standard output. */
#pragma once

#include "options.h"

/** For one command, or with NULL the list of commands. */
struct sm_error *cli_print_help(const struct cli_command *command);
