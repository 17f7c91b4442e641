/* Man pages and shell completions, from the same tables as the help. */
#pragma once

#include "options.h"

/** Prints what @operands ask for, about @program and all the commands under it. */
struct sm_error *cli_generate(const struct cli_command *program, const sm_names *operands);
