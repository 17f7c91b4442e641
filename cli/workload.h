/* The time during which something is measured: running the command, or watching the processes, and signals. */
#pragma once

#include <sys/resource.h>

#include "options.h"
#include "pmu/target.h"

struct cli_target {
	struct sm_target_opts opts;
	unsigned delay_ms;
	double duration; /* seconds after the delay; 0: no limit */
};

/** -p, -t, -a, -C, -G, --no-inherit, -D, --duration: a table over struct cli_target. */
extern const struct cli_option cli_target_options[];

enum cli_workload_output {
	CLI_OUTPUT_KEPT,
	CLI_OUTPUT_TO_STDERR, /* as a machine format goes to standard output */
	CLI_OUTPUT_DISCARDED, /* standard error is kept, and standard input is empty */
};

struct cli_workload;

/**
 * Forks @argv, which is NULL or empty for no command, and holds it before its exec. Until the workload is freed,
 * SIGINT, SIGTERM and SIGHUP end the measurement instead of this process, SIGPIPE and SIGXFSZ become failed writes, and
 * the limit on descriptors is as high as it may be. The command sees none of that.
 */
struct sm_error *cli_workload_new(const struct cli_target *target, const char *const *argv,
				  enum cli_workload_output output, struct cli_workload **out);

/** What to open events for. */
const struct sm_target *cli_workload_target(const struct cli_workload *workload);

enum cli_wake {
	CLI_WAKE_NOTHING, /* the timeout passed */
	CLI_WAKE_ENABLE,  /* enable the events now. Comes once, and never if the target has enable_on_exec. */
	CLI_WAKE_DONE,	  /* disable and read them */
};

/**
 * Call it once the events are open, and again until CLI_WAKE_DONE. The command starts in the first call, or in the
 * second if the first gave CLI_WAKE_ENABLE. @timeout_ms may be -1. A command that cannot be run is an error.
 */
struct sm_error *cli_workload_wait(struct cli_workload *workload, int timeout_ms, enum cli_wake *wake);

/** Becomes readable when cli_workload_wait() has something to do, for callers with a poll() of their own. */
int cli_workload_fd(const struct cli_workload *workload);

struct cli_workload_result {
	int status;	      /* to pass on: 128 + N after signal N; 0 without a command, or if --duration ended it */
	int signal;	      /* that killed the command, or 0 */
	bool interrupted;     /* this process was told to stop, so start no further run */
	bool ended_by_itself; /* the command's end is what ended the measurement */
	uint64_t elapsed_ns;  /* from enabling to CLI_WAKE_DONE */
	struct rusage usage;  /* of the command */
};

/** After CLI_WAKE_DONE: tells a command that still runs to end, and waits for it. */
void cli_workload_finish(struct cli_workload *workload, struct cli_workload_result *result);

/** A command that was never started does not run; one that still runs is ended. */
void cli_workload_free(struct cli_workload *workload);
SM_DEFINE_AUTO(cli_workload)
