/* Whose events are counted. */
#pragma once

#include "pmu/pmus.h"

/** As the user gave them; everything is borrowed. */
struct sm_target_opts {
	sm_names pids, tids; /* a pid may be a name */
	const char *cpus;
	const char *cgroup; /* a path, or a name below the cgroup file system's root */
	bool all_cpus;
	bool no_inherit;
};

enum sm_target_kind {
	SM_TARGET_COMMAND, /* one thread, which has yet to exec */
	SM_TARGET_THREADS, /* that run already */
	SM_TARGET_CPUS,	   /* all that runs on them, or all of one cgroup */
};

struct sm_thread_id {
	int pid, tid;
	int shown_pid, shown_tid; /* as /proc has them, if the thread was looked up there */
};

/**
 * Open each event once for each of `threads`, passing `tid` and `open_flags`, on CPU -1 or on each of `cpus`.
 * SM_TARGET_CPUS has one entry with pid -1, whose `tid` is -1 or the cgroup's descriptor.
 */
struct sm_target {
	enum sm_target_kind kind;
	SM_VEC(struct sm_thread_id) threads;
	sm_cpus cpus;	      /* those that were named, else all that are online */
	bool cpus_matter;     /* CPU -1 will not do */
	bool inherit;	      /* follow new threads and children */
	bool enable_on_exec;  /* else enable by ioctl */
	bool whole_processes; /* SM_TARGET_THREADS: processes were named, not threads */
	unsigned long open_flags;
	size_t closed_processes; /* children, or those of a name, that are left out as they are not ours to read */
};

/** @command is the process that waits to exec, or 0. It is the target unless @opts name another. */
struct sm_error *sm_target_new(const struct sm_kernel *kernel, const struct sm_target_opts *opts, int command,
			       struct sm_target **out);
void sm_target_free(struct sm_target *target);
SM_DEFINE_AUTO(sm_target)

/** Adds the threads of process @pid that @target lacks. */
struct sm_error *sm_target_add_process(struct sm_target *target, int pid);
