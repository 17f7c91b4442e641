/*
 * Finding processes and threads in /proc, which numbers them as the PID namespace that mounted it does. After
 * `unshare --pid` without --mount-proc that is an outer one, and /proc/PID is another process or none.
 */
#pragma once

#include "base/vec.h"

struct sm_proc_entry {
	int id;	   /* as system calls and perf's records have it */
	int shown; /* as /proc has it */
};

typedef SM_VEC(struct sm_proc_entry) sm_proc_entries;

/** An error, with the remedy, if no id can be found in this /proc. */
struct sm_error *sm_proc_check(void);

/** A process's or thread's id as /proc shows it. May be 0, which /proc never has, if it is not there. */
int sm_proc_id(int id);

/** The process of a thread, or zeros if there is no such thread. */
struct sm_proc_entry sm_proc_process_of(int tid);

/** The pid that the process which /proc shows as @shown knows itself by; 0 if it has gone. */
int sm_proc_inner_id(int shown);

/** When it started, in nanoseconds since 1970 and up to 10 ms early; 0 if it has ended. */
uint64_t sm_proc_started(int shown);

/** A thread's letter as ps shows it, such as 'R' or 'D'; 0 if it has gone. */
int sm_proc_state(int shown);

/** As /proc shows it; 0 if unknown. */
int sm_proc_parent(int shown);

struct sm_proc_times {
	uint64_t user_ns, kernel_ns;
};

/** The CPU time of a process, and of the children that it has waited for. */
struct sm_proc_times sm_proc_times(int shown);

/** Whether it is a child of this process, or a child's child and so on. */
bool sm_proc_is_descendant(int shown);

/** Whether one of its files, such as "cmdline" or "environ", has @text anywhere. */
bool sm_proc_mentions(int shown, const char *file, const char *text);

/** Whether it has a handler for @signal. */
bool sm_proc_catches(int shown, int signal);

/** Appends the threads of the process that /proc shows as @shown; none if it has gone. */
struct sm_error *sm_proc_threads(int shown, sm_proc_entries *threads);

/** Appends the processes of this PID namespace and of those below it. */
struct sm_error *sm_proc_processes(sm_proc_entries *processes);
