/* The system's clocks, in nanoseconds. */
#pragma once

#include <time.h>

#include "base/scope.h"

/** A time before 1970 gives 0. */
static inline uint64_t sm_timespec_ns(struct timespec time)
{
	return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline uint64_t sm_wall_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return sm_timespec_ns(now);
}

static inline uint64_t sm_monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
