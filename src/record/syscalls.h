/* What a blocked thread waits for, by its system call. */
#pragma once

#include "model/wait.h"

/** As /proc/TID/syscall gives it. */
struct sm_syscall {
	long number; /* -1 if the thread is in none */
	uint64_t arguments[6];
	uint64_t sp, pc;
};

/** False if @text says that the thread runs, or has no user stack. */
bool sm_syscall_parse(const char *text, struct sm_syscall *call);

/** For the thread that /proc shows as @shown, which must be of our word size. */
enum sm_wait_cause sm_syscall_cause(const struct sm_syscall *call, int shown);

/** If these are the second and third argument of the futex call with which glibc joins a thread, its id; else 0. */
int sm_syscall_joined_thread(uint64_t operation, uint64_t value);
