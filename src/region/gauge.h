/* One thread's own open counters. */
#pragma once

#include <time.h>

#include "region/user_read.h"

/** Returns are mispredicted after a system call, so the usual ways are kept free of nested calls. */
#define SM_FLAT static inline __attribute__((always_inline))

enum sm_gauge_way {
	SM_GAUGE_MIXED,
	SM_GAUGE_CLOCK,	   /* wall time alone */
	SM_GAUGE_REGISTER, /* one hardware event */
	SM_GAUGE_SYSCALL,  /* one group that the kernel reads, with an event for each counter, in order */
};

struct sm_group_reading {
	uint64_t count, enabled, running;
	uint64_t values[SM_REGION_MAX_EVENTS];
};

struct sm_gauge {
	const struct sm_region_counters *counters;
	enum sm_gauge_way way;
	bool failed; /* a reading could not be had, so none from then on means anything */
	uint32_t opened;
	int fds[SM_REGION_MAX_EVENTS];
	void *pages[SM_REGION_MAX_EVENTS]; /* NULL where the event is read by system call */
};

/** Starts counting the calling thread. @gauge starts zeroed, and needs closing after an error too. */
struct sm_error *sm_gauge_open(struct sm_gauge *gauge, const struct sm_region_counters *counters);

static inline uint64_t sm_gauge_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

SM_FLAT bool sm_gauge_read_group(const struct sm_gauge *gauge, const struct sm_region_group *group,
				 struct sm_group_reading *into)
{
	size_t size = offsetof(struct sm_group_reading, values) + group->count * sizeof(into->values[0]);

	return gauge->counters->machine.kernel->read(gauge->fds[group->first], into, size) == (ssize_t)size;
}

void sm_gauge_read_mixed(struct sm_gauge *gauge, uint64_t *values);

/** Sets a value for each counter, from an arbitrary start. Only for the thread that opened @gauge. */
SM_FLAT void sm_gauge_read(struct sm_gauge *gauge, uint64_t *values)
{
	struct sm_group_reading reading;

	if (gauge->way == SM_GAUGE_REGISTER &&
	    sm_user_read(&gauge->counters->machine, gauge->pages[0], values) == SM_USER_READ)
		return;
	if (gauge->way == SM_GAUGE_CLOCK)
		values[0] = sm_gauge_clock();
	else if (gauge->way == SM_GAUGE_SYSCALL && sm_gauge_read_group(gauge, gauge->counters->groups, &reading))
		for (uint32_t i = 0; i < gauge->counters->count; i++)
			values[i] = ((volatile uint64_t *)reading.values)[i]; /* not worth a call of memcpy */
	else
		sm_gauge_read_mixed(gauge, values);
}

/** An error if a counter has not been counting all the time. Any thread may ask. */
struct sm_error *sm_gauge_check(const struct sm_gauge *gauge);

void sm_gauge_close(struct sm_gauge *gauge);
