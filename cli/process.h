/* What this process must set right in what it inherited, before any command runs. */
#pragma once

#include <signal.h>

enum { CLI_STATUS_FAILED = 2, CLI_STATUS_CLOSED_PIPE = 128 + SIGPIPE };

/** Fills closed standard descriptors, and turns SIGXFSZ and SIGBUS into messages. Neither outlives an exec. */
void cli_process_prepare(void);

/** Raises the soft limit on descriptors: each binary with debug information holds one. */
void cli_process_allow_many_files(void);
