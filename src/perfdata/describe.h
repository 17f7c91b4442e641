/* The parts of a perf.data that describe its events and binaries, in the header or as records of a pipe. */
#pragma once

#include "perfdata/file.h"

/** Adds the event whose stored attr is all of @attr, and which owns @ids. */
struct sm_error *sm_perf_describe_event(struct sm_perf_file *file, struct sm_cursor attr, struct sm_cursor ids);

/** Takes in one record of a pipe, if it describes something. */
struct sm_error *sm_perf_describe_record(struct sm_perf_file *file, const struct sm_perf_record *record);

/** Takes names and build ids from the features, and makes up the names that are still missing. */
struct sm_error *sm_perf_describe_finish(struct sm_perf_file *file);
