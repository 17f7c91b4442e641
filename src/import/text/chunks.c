#include "import/text/chunks.h"

#include <inttypes.h>

#include "base/lock.h"
#include "base/parallel.h"

/* Small enough to stay in a core's cache between reading and parsing. */
#define CHUNK_SIZE SM_PIECE((size_t)384 << 10)
#define TAIL_SIZE SM_PIECE((size_t)16 << 10)

typedef SM_VEC(char) text_buffer;

/* Holds a chunk from when it is read until it is committed. */
struct slot {
	_Alignas(64) text_buffer buffer;
	struct sm_text_chunk chunk;
	uint64_t number;
	struct sm_error *error;
	bool error_has_place;
	bool is_parsed; /* under the commit lock */
};

struct stream {
	struct sm_reading *reading;
	const struct sm_text_chunk_job *job;
	struct slot slots[SM_MAX_SLOTS];

	pthread_mutex_t read_lock;
	struct sm_slice mapped; /* all of a plain file, which workers can read side by side */
	struct sm_slice rest;	/* what followed the last split; its slot is not filled again until the next is taken */
	uint64_t taken;
	atomic_bool exhausted;

	pthread_mutex_t commit_lock;
	pthread_cond_t slot_freed;
	uint64_t committed;

	/* These belong to whoever commits. */
	uint64_t lines;
	struct sm_error *error; /* the first in the input's order */
};

static void stream_clear(struct stream *stream)
{
	for (size_t i = 0; i < SM_COUNT(stream->slots); i++)
		sm_vec_clear(&stream->slots[i].buffer);
}

/* @text may lie in the buffer, which then has room already. */
static struct sm_error *start_with(text_buffer *buffer, struct sm_slice text)
{
	SM_TRY(sm_vec_reserve(buffer, SM_MAX(sm_slice_size(text), 1)));
	memmove(buffer->items, text.at, sm_slice_size(text));
	buffer->count = sm_slice_size(text);
	return NULL;
}

static struct sm_error *check_limits(struct sm_slice text, struct sm_text_chunk *chunk)
{
	if (sm_slice_size(text) >= SM_MAX_CHUNK)
		return sm_error_new(SM_ERROR_LIMIT, "a sample has over %zu MiB of text, which is the limit",
				    SM_MAX_CHUNK >> 20);
	for (uint64_t lines = 0; sm_slice_size(text) > SM_MAX_LINE; lines++) {
		const char *start = text.at;

		sm_take_line(&text);
		if ((size_t)(text.at - start) > SM_MAX_LINE) {
			chunk->lines = lines;
			return sm_line_limit_error();
		}
	}
	return NULL;
}

/* Makes @text longer by @wanted bytes, or by fewer at the end. */
static struct sm_error *extend(struct stream *stream, text_buffer *buffer, size_t wanted, struct sm_slice *text)
{
	size_t got = 0;

	if (stream->mapped.at) {
		text->end += SM_MIN(wanted, (size_t)(stream->mapped.end - text->end));
		return NULL;
	}
	SM_TRY(sm_vec_reserve(buffer, buffer->count + wanted));
	SM_TRY(sm_input_read(stream->reading->input, buffer->items + buffer->count, wanted, &got));
	buffer->count += got;
	*text = sm_slice_of(buffer->items, buffer->count);
	return NULL;
}

/* The place where the next chunk starts, if a copy of the end of mapped @text shows one. That keeps its pages out. */
static const char *split_by_tail(struct stream *stream, struct slot *slot, struct sm_slice text)
{
	if (sm_slice_size(text) < TAIL_SIZE || slot->buffer.capacity < TAIL_SIZE)
		return NULL;

	struct sm_slice tail = sm_slice_of(slot->buffer.items, TAIL_SIZE);
	sm_input_copy(stream->reading->input, (const uint8_t *)text.end - TAIL_SIZE, TAIL_SIZE, slot->buffer.items);
	sm_take_line(&tail);

	const char *split = stream->job->split(stream->job->context, tail, true);
	return split == tail.at ? NULL : text.end - (tail.end - split);
}

static const char *split(struct stream *stream, struct slot *slot, struct sm_slice text)
{
	const char *found = stream->mapped.at ? split_by_tail(stream, slot, text) : NULL;

	return found ? found : stream->job->split(stream->job->context, text, false);
}

static struct sm_error *fill(struct stream *stream, struct slot *slot)
{
	struct sm_slice text = stream->rest;
	const char *end;

	if (!stream->mapped.at)
		SM_TRY(start_with(&slot->buffer, stream->rest));
	do {
		size_t size = sm_slice_size(text), wanted = SM_MAX(CHUNK_SIZE, size);
		struct sm_error *error = extend(stream, &slot->buffer, wanted, &text);

		slot->error_has_place = error;
		SM_TRY(error);
		SM_TRY(check_limits(text, &slot->chunk));
		if (sm_slice_size(text) < size + wanted)
			stream->exhausted = true;
		end = stream->exhausted ? text.end : split(stream, slot, text);
	} while (end == text.at && !stream->exhausted);
	slot->chunk.text = (struct sm_slice){ text.at, end };
	stream->rest = (struct sm_slice){ end, text.end };
	return NULL;
}

static void show_progress(const struct stream *stream)
{
	const struct sm_input *input = stream->reading->input;

	sm_reading_progress(stream->reading,
			    stream->mapped.at ? (uint64_t)(stream->rest.at - stream->mapped.at) : input->stored_read,
			    input->stored_size);
}

static bool take_chunk(struct stream *stream, struct slot *slot)
{
	SM_LOCK(&stream->read_lock);

	if (stream->exhausted)
		return false;
	slot->chunk = (struct sm_text_chunk){ .is_first = !stream->taken, .slot = (unsigned)(slot - stream->slots) };
	slot->number = stream->taken++;
	slot->error_has_place = false;
	slot->error = fill(stream, slot);
	if (slot->error)
		stream->exhausted = true;
	show_progress(stream);
	return true;
}

/* Mapping pages in and releasing them again costs more than copying, and each release interrupts the other threads. */
static struct sm_error *copy_chunk(const struct stream *stream, struct slot *slot)
{
	struct sm_slice text = slot->chunk.text;

	SM_TRY(sm_vec_reserve(&slot->buffer, sm_slice_size(text) + 1));
	sm_input_copy(stream->reading->input, (const uint8_t *)text.at, sm_slice_size(text), slot->buffer.items);
	sm_mapped_release((const uint8_t *)text.at, (const uint8_t *)text.end);
	slot->chunk.text = sm_slice_of(slot->buffer.items, sm_slice_size(text));
	return NULL;
}

/* A worker keeps to its own slots, whose text is in its cache. */
static struct slot *claim_slot(struct stream *stream, unsigned worker)
{
	struct slot *own = &stream->slots[worker * SM_SLOTS_OF_A_WORKER];
	SM_LOCK(&stream->commit_lock);

	for (;; pthread_cond_wait(&stream->slot_freed, &stream->commit_lock))
		for (struct slot *slot = own; slot < own + SM_SLOTS_OF_A_WORKER; slot++)
			if (!slot->is_parsed)
				return slot;
}

static struct slot *next_to_commit(struct stream *stream)
{
	for (struct slot *slot = stream->slots; slot < stream->slots + SM_COUNT(stream->slots); slot++)
		if (slot->is_parsed && slot->number == stream->committed)
			return slot;
	return NULL;
}

static void commit(struct stream *stream, const struct slot *slot)
{
	stream->lines += slot->chunk.lines;
	if (stream->error)
		sm_error_free(slot->error);
	else if (!slot->error)
		stream->error = stream->job->commit(stream->job->context, slot->chunk.slot);
	else if (slot->error_has_place)
		stream->error = slot->error;
	else
		stream->error = sm_error_prefix(slot->error, "%s: line %" PRIu64, stream->reading->input->name,
						stream->lines + 1);
	if (stream->error)
		stream->exhausted = true;
}

/* Whoever parsed the chunk that is due also commits those that wait for it, so that no worker need wait its turn. */
static void hand_in(struct stream *stream, struct slot *slot)
{
	SM_LOCK(&stream->commit_lock);

	slot->is_parsed = true;
	if (slot->number != stream->committed)
		return;
	do {
		pthread_mutex_unlock(&stream->commit_lock);
		commit(stream, slot);
		pthread_mutex_lock(&stream->commit_lock);
		slot->is_parsed = false;
		stream->committed++;
		pthread_cond_broadcast(&stream->slot_freed);
	} while ((slot = next_to_commit(stream)));
}

static struct sm_error *work(void *context, unsigned worker)
{
	struct stream *stream = context;

	for (struct slot *slot; take_chunk(stream, slot = claim_slot(stream, worker)); hand_in(stream, slot)) {
		if (!slot->error && stream->mapped.at)
			slot->error = copy_chunk(stream, slot);
		if (!slot->error)
			slot->error = stream->job->parse(stream->job->context, worker, &slot->chunk);
	}
	return NULL;
}

struct sm_error *sm_read_chunks(struct sm_reading *reading, const struct sm_text_chunk_job *job, uint64_t *lines)
{
	SM_SCOPED(stream) stream = {
		.reading = reading,
		.job = job,
		.read_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.commit_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.slot_freed = PTHREAD_COND_INITIALIZER,
	};
	struct sm_mapped content;

	if (sm_input_is_mappable(reading->input)) {
		SM_TRY(sm_input_map(reading->input, &content));
		stream.mapped = sm_slice_of(content.bytes, content.size);
	}
	stream.rest = sm_slice_of(stream.mapped.at, 0);

	struct sm_error *error = sm_parallel(job->workers, work, &stream);
	*lines = stream.lines;
	return error ? error : stream.error;
}
