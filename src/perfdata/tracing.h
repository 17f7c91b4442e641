/*
 * Reads a recording's tracing data, laid out as trace-cmd.dat(5) describes. libtraceevent crashes on damaged formats,
 * so names and fields are found here without it.
 */
#pragma once

#include "perfdata/header.h"

/** Sets the `tracepoint` of each event that @data describes. What is damaged or missing is left NULL. */
struct sm_error *sm_perf_read_tracing(struct sm_perf_header *header, struct sm_cursor data);
