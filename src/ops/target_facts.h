/* What a heading says of a target, and how its CPU time divides. */
#pragma once

#include "base/proc.h"
#include "ops/workload.h"

/** Appends words such as "./app --fast", "postgres (pid 812) and 6 more" or "the whole system". */
void sm_target_describe(const struct sm_workload_opts *opts, const struct sm_target *target, struct sm_buf *out);

/** So far, of the target's processes that still live. Zeros for whole CPUs. */
struct sm_proc_times sm_target_times(const struct sm_target *target);
