/* From a command line to a running command. */
#pragma once

#include "options.h"

/** Parses @argv, which starts with the command's name, and runs the command or prints its help. */
struct sm_error *cli_dispatch(const struct cli_command *command, int argc, char **argv, int *status);
