/* One thread's own open counters. */
#pragma once

#include <time.h>

#include "region/counters.h"

struct sm_gauge {
	const struct sm_region_counters *counters;
	bool only_clock;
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

void sm_gauge_read_all(struct sm_gauge *gauge, uint64_t *values);

/** Sets a value for each counter, from an arbitrary start. Only for the thread that opened @gauge. */
static inline void sm_gauge_read(struct sm_gauge *gauge, uint64_t *values)
{
	if (gauge->only_clock)
		values[0] = sm_gauge_clock();
	else
		sm_gauge_read_all(gauge, values);
}

/** An error if a counter has not been counting all the time. Any thread may ask. */
struct sm_error *sm_gauge_check(const struct sm_gauge *gauge);

void sm_gauge_close(struct sm_gauge *gauge);
