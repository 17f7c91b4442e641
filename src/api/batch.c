#include "api/batch.h"

enum { FRAMES_IN_A_BATCH = 1 << 18 };

static struct sm_error *index_of(struct sm_batch *batch, struct sm_batcher *batcher, enum sm_name_kind kind,
				 const char *text, int32_t *index)
{
	struct sm_intern *names = &batcher->names[kind];
	uint32_t known = sm_intern_count(names), id;

	if (!known || strcmp(text, batcher->last_text[kind]) != 0) {
		SM_TRY(sm_intern(names, text, strlen(text), &id));
		batcher->last_text[kind] = sm_intern_get(names, id);
		batcher->last_index[kind] = (int32_t)id;
		if (id == known)
			SM_TRY(sm_vec_push(&batch->new_names[kind], batcher->last_text[kind]));
	}
	*index = batcher->last_index[kind];
	return NULL;
}

static struct sm_error *name_frame(struct sm_batch *batch, struct sm_batcher *batcher,
				   const struct sm_sample_frame *frame, int32_t *index)
{
	if (!frame->symbol) {
		sm_buf_truncate(&batcher->unknown, 0);
		sm_name_unknown_frame(&batcher->unknown, frame->module);
		SM_TRY(sm_buf_check(&batcher->unknown));
	}
	SM_TRY(index_of(batch, batcher, SM_FRAME_NAME, frame->symbol ?: batcher->unknown.data, index));
	if (!frame->id)
		return NULL;
	if (frame->id >= batcher->name_of_id.count)
		SM_TRY(sm_vec_resize(&batcher->name_of_id, frame->id + 1));
	batcher->name_of_id.items[frame->id] = *index + 1;
	return NULL;
}

static struct sm_error *add_stack(struct sm_batch *batch, struct sm_batcher *batcher, const struct sm_sample *sample)
{
	size_t count = sample->frame_count;

	SM_TRY(sm_vec_reserve(&batcher->stack, count + 1));
	SM_TRY(sm_vec_reserve(&batch->frames, batch->frames.count + count + 1));
	for (size_t depth = sample->shared_frames; depth < count; depth++) {
		const struct sm_sample_frame *frame = &sample->frames[count - 1 - depth];

		if (frame->id < batcher->name_of_id.count && batcher->name_of_id.items[frame->id])
			batcher->stack.items[depth] = batcher->name_of_id.items[frame->id] - 1;
		else
			SM_TRY(name_frame(batch, batcher, frame, &batcher->stack.items[depth]));
	}
	memcpy(batch->frames.items + batch->frames.count, batcher->stack.items, count * sizeof(int32_t));
	batch->frames.count += count;
	batch->stacks[batch->count + 1] = (int32_t)batch->frames.count;
	return NULL;
}

struct sm_error *sm_batch_add(struct sm_batch *batch, struct sm_batcher *batcher, const struct sm_sample *sample)
{
	size_t row = batch->count;

	if (sample->period > INT64_MAX)
		return sm_error_new(SM_ERROR_LIMIT, "a sample of %s has a period of 2^63 or more", sample->event);
	/* perf writes all ones for a time that it does not know. */
	batch->times[row] = sample->has_time && sample->time <= INT64_MAX ? (int64_t)sample->time : -1;
	batch->periods[row] = sample->has_period ? (int64_t)sample->period : -1;
	batch->pids[row] = SM_MAX(sample->pid, -1);
	batch->tids[row] = SM_MAX(sample->tid, -1);
	batch->cpus[row] = SM_MAX(sample->cpu, -1);
	SM_TRY(index_of(batch, batcher, SM_EVENT_NAME, sample->event, &batch->events[row]));
	SM_TRY(index_of(batch, batcher, SM_COMM_NAME, sample->thread_name, &batch->comms[row]));
	SM_TRY(add_stack(batch, batcher, sample));
	batch->count++;
	return NULL;
}

bool sm_batch_is_full(const struct sm_batch *batch)
{
	return batch->count == SM_BATCH_SAMPLES || batch->frames.count >= FRAMES_IN_A_BATCH;
}

void sm_batch_reset(struct sm_batch *batch)
{
	batch->count = batch->frames.count = 0;
	for (size_t kind = 0; kind < SM_NAME_KINDS; kind++)
		batch->new_names[kind].count = 0;
}

void sm_batch_clear(struct sm_batch *batch)
{
	sm_vec_clear(&batch->frames);
	for (size_t kind = 0; kind < SM_NAME_KINDS; kind++)
		sm_vec_clear(&batch->new_names[kind]);
}

void sm_batcher_clear(struct sm_batcher *batcher)
{
	for (size_t kind = 0; kind < SM_NAME_KINDS; kind++)
		sm_intern_clear(&batcher->names[kind]);
	sm_vec_clear(&batcher->name_of_id);
	sm_vec_clear(&batcher->stack);
	sm_buf_clear(&batcher->unknown);
}
