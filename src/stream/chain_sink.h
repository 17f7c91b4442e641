/*
 * Rewrites samples that have a stack copy as samples with a plain call chain, which any reader of perf.data knows.
 * Several sinks may work on one stream, each on its own thread.
 */
#pragma once

#include "stream/stream.h"
#include "unwind/entries.h"

struct sm_chain_sink {
	_Alignas(128) struct sm_stream *stream; /* so that two threads' sinks share no cache line */
	struct sm_entries *entries;
	struct sm_unwinder *unwinder;
	struct sm_buf records;	  /* what it has written */
	uint64_t stacks, skipped; /* unwound or not, and cut for want of a copy that the recorder had dropped */
};

/** The sinks of a stream share @entries. */
static inline struct sm_chain_sink sm_chain_sink_of(struct sm_stream *stream, struct sm_entries *entries)
{
	return (struct sm_chain_sink){ stream, entries };
}

/** Whether the samples of @attr are rewritten: they have a stack copy, and the kernel's user chain to go past its end.
 */
static inline bool sm_chain_sink_wants(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_STACK_USER && !attr->exclude_callchain_user;
}

/** What such an event is stored as. */
static inline struct perf_event_attr sm_chain_sink_attr(struct perf_event_attr attr)
{
	if (sm_chain_sink_wants(&attr)) {
		attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
		attr.sample_regs_user = 0;
	}
	return attr;
}

/** Appends @record, of any type, to `records`. Its side-band records were applied up to its @time. */
struct sm_error *sm_chain_sink_take(struct sm_chain_sink *sink, const struct sm_perf_record *record, uint64_t time);

void sm_chain_sink_clear(struct sm_chain_sink *sink);
