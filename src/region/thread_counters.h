/* One thread's own open counters. */
#pragma once

#include "region/user_read.h"

/** Returns are mispredicted after a system call, so the usual methods are kept free of nested calls. */
#define SM_FLAT static inline __attribute__((always_inline))

enum sm_read_method {
	SM_READ_MIXED,
	SM_READ_CLOCK,	  /* wall time alone */
	SM_READ_REGISTER, /* one hardware event */
	SM_READ_SYSCALL,  /* one group that the kernel reads, with an event for each counter, in order */
};

struct sm_group_reading {
	uint64_t count, enabled, running;
	uint64_t values[SM_REGION_MAX_EVENTS];
};

struct sm_thread_counters {
	const struct sm_region_counters *plan; /* what to count, which all threads share */
	enum sm_read_method method;
	bool failed; /* a reading could not be had, so none from then on means anything */
	uint32_t opened;
	int fds[SM_REGION_MAX_EVENTS];
	void *pages[SM_REGION_MAX_EVENTS]; /* NULL where the event is read by system call */
};

/** Starts counting the calling thread. Close @counters after an error too. */
struct sm_error *sm_thread_counters_open(struct sm_thread_counters *counters, const struct sm_region_counters *plan);

SM_FLAT bool sm_thread_counters_read_group(const struct sm_thread_counters *counters,
					   const struct sm_region_group *group, struct sm_group_reading *into)
{
	size_t size = offsetof(struct sm_group_reading, values) + group->count * sizeof(into->values[0]);

	return counters->plan->machine.kernel->read(counters->fds[group->first], into, size) == (ssize_t)size;
}

void sm_thread_counters_read_mixed(struct sm_thread_counters *counters, uint64_t *values);

/** Sets a value for each counter, from an arbitrary start. Only for the thread that opened @counters. */
SM_FLAT void sm_thread_counters_read(struct sm_thread_counters *counters, uint64_t *values)
{
	struct sm_group_reading reading;

	if (counters->method == SM_READ_REGISTER &&
	    sm_user_read(&counters->plan->machine, counters->pages[0], values) == SM_USER_READ)
		return;
	if (counters->method == SM_READ_CLOCK)
		values[0] = sm_monotonic_ns();
	else if (counters->method == SM_READ_SYSCALL &&
		 sm_thread_counters_read_group(counters, counters->plan->groups, &reading))
		for (uint32_t i = 0; i < counters->plan->count; i++)
			values[i] = ((volatile uint64_t *)reading.values)[i]; /* not worth a call of memcpy */
	else
		sm_thread_counters_read_mixed(counters, values);
}

/** An error if a counter has not been counting all the time. Any thread may ask. */
struct sm_error *sm_thread_counters_check(const struct sm_thread_counters *counters);

void sm_thread_counters_close(struct sm_thread_counters *counters);
