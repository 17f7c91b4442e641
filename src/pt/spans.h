/* Cuts a buffer's records into spans that each run from one sync point (PSB) to the next and can be decoded alone. */
#pragma once

#include "pt/container.h"

/** What follows a stretch of trace. */
enum sm_pt_ending {
	SM_PT_CONTINUES,
	SM_PT_WINDOW_ENDS, /* a snapshot or sample ends, and the next does not join it */
	SM_PT_DATA_LOST,
	SM_PT_BUFFER_ENDS,
};

struct sm_pt_span {
	const uint8_t *bytes; /* valid until the next span is asked for */
	size_t size;
	bool synced; /* false for what comes before the first sync point, which is left out; `size` is then 0 */
	bool skipped_packets; /* and whether that was more than padding */
	enum sm_pt_ending ending;
	uint64_t reference, time; /* as in the chunk where it ends */
};

struct sm_pt_spans {
	const struct sm_pt_container *container;
	const struct sm_pt_buffer *buffer;

	size_t next_record, next_loss;
	size_t shared;		  /* bytes at the start of the next record that were seen already */
	struct sm_pt_chunk chunk; /* what is left of the current record */
	enum sm_pt_ending chunk_ending;
	enum sm_pt_ending ending; /* of the bytes in `pending`, once no more can be joined to them */
	struct sm_buf pending;
	size_t start; /* of the next span in `pending` */
	const uint8_t *released;
};

static inline struct sm_pt_spans sm_pt_spans_of(const struct sm_pt_container *container,
						const struct sm_pt_buffer *buffer)
{
	return (struct sm_pt_spans){ container, buffer };
}

/** Do not call it again after a span that ends the buffer. */
struct sm_error *sm_pt_spans_next(struct sm_pt_spans *spans, struct sm_pt_span *span);

void sm_pt_spans_clear(struct sm_pt_spans *spans);
