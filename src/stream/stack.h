/* Gathers a sample's call path from wherever the recording keeps it. */
#pragma once

#include "stream/cuts.h"
#include "stream/resolver.h"
#include "unwind/unwinder.h"

/** Room for the longest call chain that a record can hold, twice. */
#define SM_STACK_CAPACITY 16400

/** Newest first. Large, so allocate it. */
struct sm_stack {
	size_t count;
	bool is_cut; /* unwinding stopped before the outermost frame */
	uint64_t addresses[SM_STACK_CAPACITY];
	uint8_t kinds[SM_STACK_CAPACITY]; /* enum sm_address_kind */
};

/** One per thread. */
struct sm_stack_reader {
	const struct sm_stream *stream;
	struct sm_unwinder *unwinder;
	struct sm_cut cut; /* of the latest stack */
};

/** @space is that of the sample's process. */
struct sm_error *sm_stack_read(struct sm_stack_reader *reader, const struct sm_perf_sample *sample,
			       const struct sm_space *space, struct sm_stack *stack);

/** Only the innermost address of the same. */
void sm_stack_read_leaf(struct sm_stack_reader *reader, const struct sm_perf_sample *sample, struct sm_stack *stack);

void sm_stack_reader_clear(struct sm_stack_reader *reader);
