/* Tracepoint formats, laid out as trace-cmd.dat(5) describes. perf reads no tracepoint's samples without them. */
#pragma once

#include "pmu/events.h"

/** Appends the formats of the tracepoints among @events, as SM_FEATURE_TRACING_DATA has them; nothing if none. */
struct sm_error *sm_record_tracing_data(const struct sm_kernel *kernel, const struct sm_event_list *events,
					struct sm_buf *out);
