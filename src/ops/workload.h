/* The time during which something is measured: running the command, or watching the processes. */
#pragma once

#include <sys/resource.h>

#include "base/warnings.h"
#include "pmu/target.h"

/** How the caller ends a measurement early. The workload itself leaves this process's signals and limits alone. */
struct sm_supervisor {
	int fd; /* readable when there is a request, or a child has ended; may be -1 */
	/** Whether there is a new request to stop. *@signal is the one to send the command, or 0 if it has had its own.
	 */
	bool (*wants_stop)(struct sm_supervisor *supervisor, int *signal);
	/** Called in the forked child, to undo what the command should not inherit. */
	void (*before_exec)(const struct sm_supervisor *supervisor);
};

enum sm_workload_output {
	SM_OUTPUT_KEPT,
	SM_OUTPUT_TO_STDERR, /* as a machine format goes to standard output */
	SM_OUTPUT_DISCARDED, /* standard error is kept, and standard input is empty */
};

/** Zero means the default. Everything is borrowed. */
struct sm_workload_opts {
	const char *const *argv;	/* the command; NULL or empty for none */
	const char *const *environment; /* NULL: this process's */
	enum sm_workload_output output;
	struct sm_target_opts target;
	unsigned delay_ms;
	double duration; /* seconds after the delay; 0: no limit */
};

struct sm_workload;

/** Forks the command, and holds it before its exec. @supervisor outlives the workload. */
struct sm_error *sm_workload_new(const struct sm_workload_opts *opts, struct sm_supervisor *supervisor,
				 struct sm_workload **out);

/** What to open events for. */
const struct sm_target *sm_workload_target(const struct sm_workload *workload);

enum sm_wake {
	SM_WAKE_NOTHING, /* the timeout passed */
	SM_WAKE_ENABLE,	 /* enable the events now. Comes once, and never if the target has enable_on_exec. */
	SM_WAKE_DONE,	 /* disable and read them */
};

/**
 * Call it once the events are open, and again until SM_WAKE_DONE. The command starts in the first call, or in the
 * second if the first gave SM_WAKE_ENABLE. @timeout_ms may be -1. A command that cannot be run is an error.
 */
struct sm_error *sm_workload_wait(struct sm_workload *workload, int timeout_ms, enum sm_wake *wake);

/** Becomes readable when sm_workload_wait() has something to do, for callers with a poll() of their own. */
int sm_workload_fd(const struct sm_workload *workload);

struct sm_workload_result {
	int status;	  /* 128 + N after signal N; 0 without a command, or if time ran out; -1 if another reaped it */
	int signal;	  /* that killed the command, or 0 */
	bool interrupted; /* the supervisor asked to stop, so start no further run */
	bool ended_by_itself; /* the command's end is what ended the measurement */
	uint64_t enabled_at;  /* by sm_monotonic_ns(), or 0 */
	uint64_t elapsed_ns;  /* from then to SM_WAKE_DONE */
	struct rusage usage;  /* of the command */
};

/** What is known so far. `usage` is there once the command has ended. */
const struct sm_workload_result *sm_workload_result(const struct sm_workload *workload);

/** After SM_WAKE_DONE: tells a command that still runs to end, and waits for it. */
struct sm_error *sm_workload_finish(struct sm_workload *workload, struct sm_workload_result *result,
				    struct sm_warnings *warnings);

/** A command that was never started does not run; one that still runs is ended. */
void sm_workload_free(struct sm_workload *workload);
SM_DEFINE_AUTO(sm_workload)
