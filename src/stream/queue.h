/* Puts records in time order. A source adds what it has, and takes out what nothing still to come can precede. */
#pragma once

#include "stream/stream.h"

struct sm_queued {
	struct sm_perf_record record; /* its `start` is NULL if no record was ready */
	struct sm_perf_sample sample; /* of a record that is no sample, only the stamp */
	uint64_t time, position;      /* as for sm_stream_time() */
};

/** Queues the kernel's records among @records, which start at @position. They are borrowed until they come out. */
struct sm_error *sm_stream_push(struct sm_stream *stream, struct sm_cursor records, uint64_t position);

/**
 * Takes out the earliest record, if its time is @complete_until at most. A side-band record is applied on the way, and
 * a sample that cannot be decoded is counted and passed over.
 */
struct sm_error *sm_stream_next(struct sm_stream *stream, uint64_t complete_until, struct sm_queued *next);
