/* The last stage before the file: turns switch records, and the stacks of waits, into samples of the two events. */
#pragma once

#include "perfdata/header.h"
#include "record/evlist.h"
#include "stream/waits.h"

struct sm_wait_samples {
	const struct sm_evlist *evlist;
	struct sm_waits waits;
	struct sm_buf *out;
	struct sm_buf stack;
	uint64_t settled_at;
	uint64_t end; /* of the recording; 0 until then */
};

/** @samples must stay where it is. */
void sm_wait_samples_init(struct sm_wait_samples *samples, const struct sm_evlist *evlist);

/** How the file describes the event of that @kind, and its one id. */
struct perf_event_attr sm_wait_samples_attr(const struct sm_record_plan *plan, enum sm_waiting kind);
uint64_t sm_wait_samples_id(enum sm_waiting kind);

/** Appends to @out what becomes of @records, which are unwound, in time order, and all that there are up to @until. */
struct sm_error *sm_wait_samples_take(struct sm_wait_samples *samples, struct sm_cursor records, uint64_t until,
				      struct sm_buf *out);

/** Appends the waits that had not ended by `end`. */
struct sm_error *sm_wait_samples_finish(struct sm_wait_samples *samples, struct sm_buf *out);

void sm_wait_samples_clear(struct sm_wait_samples *samples);
