/* Help on standard output. */
#pragma once

#include "options.h"

/** Describes a command and its options. For the program itself, lists the commands. */
struct sm_error *cli_print_help(const struct cli_command *command);
