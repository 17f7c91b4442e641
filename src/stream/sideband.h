/* The records that are no samples: they change threads and address spaces, or say what the kernel dropped. */
#pragma once

#include "stream/stream.h"

bool sm_is_sideband(uint32_t record_type);

/** Call it in time order, and not while a worker runs. */
struct sm_error *sm_sideband_apply(struct sm_stream *stream, const struct sm_perf_record *record, uint64_t time,
				   uint64_t position);
