/* Compressed records. */
#pragma once

#include "perfdata/file.h"

/** Replaces @segment with a temporary copy in which compressed records are expanded. */
struct sm_error *sm_perf_expand(struct sm_perf_file *file, struct sm_perf_segment *segment,
				struct sm_warnings *warnings);
