/* The options that say what to measure, and this process's signals while it does. */
#pragma once

#include <signal.h>

#include "ops/workload.h"
#include "options.h"

/** -p, -t, -a, -C, -G, --no-inherit, -D, --duration: a table over struct sm_workload_opts. */
extern const struct cli_option cli_target_options[];

struct cli_signals {
	struct sm_supervisor supervisor; /* first, so that its callbacks find the rest */
	uint64_t told_at;
	sigset_t old_mask;
	struct sigaction old_actions[3];
	struct rlimit old_files;
};

/**
 * Until @signals is cleared, SIGINT, SIGTERM and SIGHUP end the measurement instead of this process, SIGPIPE and
 * SIGXFSZ become failed writes, and the limit on descriptors is as high as it may be. The command sees none of that.
 */
struct sm_error *cli_signals_take(struct cli_signals *signals);
void cli_signals_clear(struct cli_signals *signals);
