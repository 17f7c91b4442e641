/* Lays samples out in columns, with indexes for names, as Arrow does. */
#pragma once

#include "model/profile.h"
#include "model/sample.h"

enum sm_name_kind { SM_EVENT_NAME, SM_COMM_NAME, SM_FRAME_NAME, SM_NAME_KINDS };

enum { SM_BATCH_SAMPLES = 8192 };

/** As the public sm_sample_batch. Large, so allocate it; a zeroed one is empty. */
struct sm_batch {
	size_t count;
	int64_t times[SM_BATCH_SAMPLES], periods[SM_BATCH_SAMPLES];
	int32_t pids[SM_BATCH_SAMPLES], tids[SM_BATCH_SAMPLES], cpus[SM_BATCH_SAMPLES];
	int32_t events[SM_BATCH_SAMPLES], comms[SM_BATCH_SAMPLES], stacks[SM_BATCH_SAMPLES + 1];
	SM_VEC(int32_t) frames;
	sm_names new_names[SM_NAME_KINDS]; /* those that no earlier batch had; the batcher owns their text */
};

/** What the batches of one input share. A zeroed one is ready. */
struct sm_batcher {
	struct sm_intern names[SM_NAME_KINDS];
	const char *last_text[SM_NAME_KINDS];
	int32_t last_index[SM_NAME_KINDS];
	SM_VEC(int32_t) name_of_id; /* by a frame's id: the index of its name, counted from 1 */
	SM_VEC(int32_t) stack;	    /* of the previous sample */
	struct sm_buf unknown;
};

/** @batch is not full. */
struct sm_error *sm_batch_add(struct sm_batch *batch, struct sm_batcher *batcher, const struct sm_sample *sample);

bool sm_batch_is_full(const struct sm_batch *batch);

/** Empties @batch and keeps its memory. */
void sm_batch_reset(struct sm_batch *batch);

void sm_batch_clear(struct sm_batch *batch);
void sm_batcher_clear(struct sm_batcher *batcher);
