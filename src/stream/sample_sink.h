/* Hands samples to a visitor one at a time, with names in place of frame ids. */
#pragma once

#include "model/sample.h"
#include "stream/worker.h"

struct sm_sample_sink {
	struct sm_stream *stream;
	struct sm_sample_visitor visitor;
	struct sm_worker *worker;
	struct sm_sample sample;	       /* reused, as zeroing one takes longer than printing it */
	SM_VEC(struct sm_sample_frame) frames; /* a stack ends at its end, so that shared outer frames stay in place */
	SM_VEC(struct sm_sample_branch) branches;
	SM_VEC(struct sm_sample_frame) symbols; /* of a tracepoint's hit */
	bool lacked_format;
	struct sm_cuts cuts;
};

struct sm_error *sm_sample_sink_init(struct sm_sample_sink *sink, struct sm_stream *stream,
				     struct sm_sample_visitor visitor);

/** An sm_sink's `take`. A sample with a group of counters is visited once for each that moved. */
struct sm_error *sm_sample_sink_take(void *context, const struct sm_perf_sample *raw, uint64_t time);

void sm_sample_sink_clear(struct sm_sample_sink *sink);
