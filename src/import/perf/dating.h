/* The time of day of a recording's records, to compare with that of files. */
#pragma once

#include "perfdata/file.h"

/** A time by the recording's clock, and a time of day that is no earlier than it was then. Zeros if unknown. */
struct sm_dating {
	uint64_t time, wall_time;
};

/** By the recording's own note of its clock, else by when it was last written, which was after @last_time. */
struct sm_dating sm_dating_of(const struct sm_perf_file *file, const struct sm_input *input, uint64_t last_time);

/** Nanoseconds since 1970 that are no earlier than the record of @time, which may be 0; or 0 if unknown. */
uint64_t sm_dating_latest(struct sm_dating dating, uint64_t time);
