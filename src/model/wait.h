/* Time off the CPU: its two events, and the frames that say what was waited for. */
#pragma once

#include "base/scope.h"

#define SM_OFF_CPU_NAME "off-cpu"
#define SM_RUNQUEUE_NAME "runqueue"
#define SM_PERFS_OFF_CPU_NAME "offcpu-time" /* which is read as ours */
#define SM_UNKNOWN_STACK_NAME "[unknown stack]"

/** Whether @name is that of one of the two events, in any case. */
bool sm_is_waiting_name(const char *name);

/** Recordings store these numbers. */
enum sm_waiting { SM_NOT_WAITING, SM_BLOCKED, SM_READY };

/** Recordings store these numbers in four bits, so new ones go last. */
enum sm_wait_cause {
	SM_WAIT_OTHER,
	SM_WAIT_FUTEX, /* one of the next two, or a join; only the callers tell */
	SM_WAIT_LOCK,
	SM_WAIT_CONDITION, /* a condition variable, a semaphore or a barrier */
	SM_WAIT_DISK,
	SM_WAIT_NETWORK,
	SM_WAIT_PIPE,
	SM_WAIT_POLL, /* any of several descriptors, or a timeout */
	SM_WAIT_SLEEP,
	SM_WAIT_CHILD, /* the end of a process or a thread */
	SM_WAIT_TERMINAL,
	SM_WAIT_SIGNAL,
	SM_WAIT_CPU,
	SM_WAIT_CAUSE_COUNT,
};

/** Such as "disk". */
const char *sm_wait_cause_name(enum sm_wait_cause cause);

/** Such as "[wait: disk]". In a stack it lies between the program's frames and the kernel's. */
const char *sm_wait_frame_name(enum sm_wait_cause cause);

/** The cause that a frame of this name stands for; SM_WAIT_OTHER for any other name. */
enum sm_wait_cause sm_wait_cause_of_frame(const char *name);
