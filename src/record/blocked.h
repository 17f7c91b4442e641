/*
 * Knows which threads are blocked and lack a stack for that wait, and reads their stacks through /proc. That takes no
 * privilege, and does not stop them.
 */
#pragma once

#include "base/hash.h"
#include "perfdata/header.h"
#include "record/plan.h"

struct sm_watched;

enum { SM_KEPT_SYSCALL_FILES = 64 };

/** A zeroed value is empty. Records may come in any order. */
struct sm_blocked {
	SM_VEC(struct sm_watched) threads;
	struct sm_map places;  /* by tid, counted from 1 */
	SM_VEC(int32_t) queue; /* of threads that may be blocked, in turn from `next` */
	size_t next, ended;
	uint64_t departures;	/* from a CPU, for any reason */
	uint64_t last_blocking; /* when a thread last did */
	size_t refused;		/* threads that we may not read */
	struct sm_buf stack;
	struct sm_syscall_file {
		int32_t tid; /* 0 for none */
		int fd;
	} files[SM_KEPT_SYSCALL_FILES]; /* by tid; opening one takes longer than many a wait */
};

struct sm_error *sm_blocked_note_switch(struct sm_blocked *blocked, const struct sm_perf_stamp *stamp,
					enum sm_waiting kind);
struct sm_error *sm_blocked_note_exit(struct sm_blocked *blocked, int32_t tid);

/** The kernel has copied the stack of a thread that was leaving its CPU. */
struct sm_error *sm_blocked_note_stack(struct sm_blocked *blocked, const struct sm_perf_stamp *stamp);

/** Whether @tid is a living thread of the process @pid. */
bool sm_blocked_is_thread_of(const struct sm_blocked *blocked, int32_t tid, int32_t pid);

/** What describes the samples that sm_blocked_look() makes. Their period is how long a wait must last to be theirs. */
struct perf_event_attr sm_blocked_attr(const struct sm_record_plan *plan);

struct sm_stack_look {
	const struct sm_record_plan *plan;
	struct sm_map *sampled_pids;
	uint64_t id; /* for the samples */
	size_t most; /* threads to read; afterwards, how many more might have been */
	uint64_t deadline;
};

/** Appends a sample for each thread in turn that needs one. */
struct sm_error *sm_blocked_look(struct sm_blocked *blocked, struct sm_stack_look *look, struct sm_buf *records);

void sm_blocked_clear(struct sm_blocked *blocked);
