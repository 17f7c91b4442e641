/* The time of day, as files are stamped with it. */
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
