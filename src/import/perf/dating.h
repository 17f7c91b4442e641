/* The time of day of a recording's records, to compare with that of files. */
#pragma once

#include "perfdata/file.h"
#include "stream/stream.h"

/** By the recording's own note of its clock, else by when it was last written, which was after @last_time. */
struct sm_dating sm_dating_of(const struct sm_perf_file *file, const struct sm_input *input, uint64_t last_time);
