/* What a perf.data says about the machine, the command and the time of day. */
#pragma once

#include "perfdata/file.h"
#include "stream/stream.h"

struct sm_error *sm_origin_read(const struct sm_perf_file *file, struct sm_profile *profile);

/** By the recording's own note of its clock, else by when it was last written, which was after @last_time. */
struct sm_dating sm_dating_of(const struct sm_perf_file *file, const struct sm_input *input, uint64_t last_time);
