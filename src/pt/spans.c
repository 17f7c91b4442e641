#include "pt/spans.h"

enum {
	PSB_SIZE = 16,
	MAX_PADDING = 7,
	COPY_SIZE = 32 << 10,
	RELEASE_EVERY = 256 << 10,
};

static const uint8_t psb[PSB_SIZE] = { 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82 };

static const uint8_t *find_psb(const uint8_t *from, const uint8_t *end)
{
	const uint8_t *at = from < end ? memmem(from, (size_t)(end - from), psb, PSB_SIZE) : NULL;

	/* The packet before may end in the same two bytes. */
	for (int i = 0; i < 4 && at && end - at >= PSB_SIZE + 2 && !memcmp(at + PSB_SIZE, psb, 2); i++)
		at += 2;
	return at;
}

/*
 * Windows overlap if the end of @chunk, from its last sync point on, is also in @next; the timestamp there makes it
 * unique. Then drops the padding of @chunk and returns how much of @next repeats it, and otherwise 0.
 */
static size_t join_windows(struct sm_pt_chunk *chunk, const struct sm_pt_chunk *next)
{
	const uint8_t *end = chunk->bytes + chunk->size, *last = NULL;

	for (int i = 0; i < MAX_PADDING && end > chunk->bytes && !end[-1]; i++)
		end--;
	for (const uint8_t *at = chunk->bytes; (at = find_psb(at, end)) && end - at >= 2 * PSB_SIZE; at += PSB_SIZE)
		last = at;

	const uint8_t *again = last ? memmem(next->bytes, next->size, last, (size_t)(end - last)) : NULL;
	if (!again)
		return 0;
	chunk->size = (size_t)(end - chunk->bytes);
	return (size_t)(again - next->bytes) + (size_t)(end - last);
}

static void advance(struct sm_pt_chunk *chunk, size_t size)
{
	chunk->bytes += size;
	chunk->offset += size;
	chunk->size -= size;
}

static void open_record(struct sm_pt_spans *spans)
{
	const struct sm_pt_buffer *buffer = spans->buffer;
	struct sm_pt_chunk *chunk = &spans->chunk;
	size_t seen = spans->shared;

	spans->chunk_ending = SM_PT_BUFFER_ENDS;
	if (spans->next_record == buffer->records.count)
		return;
	*chunk = sm_pt_container_chunk(spans->container, buffer->records.items[spans->next_record++]);
	if (spans->next_record < buffer->records.count) {
		struct sm_pt_chunk next =
			sm_pt_container_chunk(spans->container, buffer->records.items[spans->next_record]);
		uint64_t distance = next.offset - chunk->offset;

		if (sm_pt_is_windowed(spans->container)) {
			spans->shared = join_windows(chunk, &next);
			spans->chunk_ending = spans->shared ? SM_PT_CONTINUES : SM_PT_WINDOW_ENDS;
		} else {
			/* The offsets tell padding from trace, so even a packet that two records share is whole again.
			 */
			if (distance <= chunk->size && chunk->size - distance <= MAX_PADDING)
				chunk->size = distance;
			spans->chunk_ending =
				next.offset > chunk->offset + chunk->size ? SM_PT_DATA_LOST : SM_PT_CONTINUES;
		}
	}
	advance(chunk, SM_MIN(seen, chunk->size));
}

static void release_behind(struct sm_pt_spans *spans)
{
	const uint8_t *at = spans->chunk.bytes;

	sm_vec_each (segment, &spans->container->file->segments) {
		if (at < segment->records.at || at > segment->records.end)
			continue;
		if (spans->released < segment->records.at || spans->released > at)
			spans->released = at;
		if (at - spans->released < RELEASE_EVERY)
			return;
		/* A page fault also maps the pages around it, some of which were released before. */
		sm_mapped_release(spans->released - SM_MIN(RELEASE_EVERY, spans->released - segment->records.at), at);
		spans->released = at;
	}
}

/* Copies some more trace, or sets `ending`. */
static struct sm_error *pull(struct sm_pt_spans *spans)
{
	struct sm_pt_chunk *chunk = &spans->chunk;
	const struct sm_pt_buffer *buffer = spans->buffer;

	if (!chunk->size && spans->chunk_ending == SM_PT_CONTINUES)
		open_record(spans);

	uint64_t loss = spans->next_loss < buffer->losses.count ? buffer->losses.items[spans->next_loss] : UINT64_MAX;
	size_t size = SM_MIN(SM_MIN(chunk->size, COPY_SIZE), loss > chunk->offset ? loss - chunk->offset : 0);
	if (size) {
		sm_buf_add(&spans->pending, chunk->bytes, size);
		advance(chunk, size);
		release_behind(spans);
	} else if (chunk->size && loss == UINT64_MAX) {
		chunk->size = 0;
	}
	if (loss <= chunk->offset && spans->next_loss < buffer->losses.count) {
		spans->next_loss++;
		spans->ending = SM_PT_DATA_LOST;
		if (!chunk->size && spans->chunk_ending == SM_PT_DATA_LOST)
			spans->chunk_ending = SM_PT_CONTINUES;
	} else if (!chunk->size) {
		spans->ending = spans->chunk_ending;
		spans->chunk_ending = SM_PT_CONTINUES;
	}
	return sm_buf_check(&spans->pending);
}

static void drop_consumed(struct sm_pt_spans *spans)
{
	if (!spans->start)
		return;
	memmove(spans->pending.data, spans->pending.data + spans->start, spans->pending.size - spans->start);
	sm_buf_truncate(&spans->pending, spans->pending.size - spans->start);
	spans->start = 0;
}

static bool is_padding(const uint8_t *bytes, size_t size)
{
	return !size || (!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
}

struct sm_error *sm_pt_spans_next(struct sm_pt_spans *spans, struct sm_pt_span *span)
{
	const uint8_t *begin, *end, *next;
	size_t searched = 0;

	*span = (struct sm_pt_span){ 0 };
	for (;;) {
		begin = (const uint8_t *)sm_buf_text(&spans->pending) + spans->start;
		end = begin + (spans->pending.size - spans->start);
		span->synced = end - begin >= PSB_SIZE && !memcmp(begin, psb, PSB_SIZE) && !span->skipped_packets;
		next = find_psb(begin + SM_MAX(searched, span->synced ? PSB_SIZE : 0U), end);
		if (spans->ending != SM_PT_CONTINUES || (next && end - next >= 2 * PSB_SIZE))
			break;
		searched = end - begin > 3 * PSB_SIZE ? (size_t)(end - begin) - 3 * PSB_SIZE : 0;
		if (!span->synced) {
			span->skipped_packets |= !is_padding(begin, searched);
			spans->start += searched;
			searched = 0;
		}
		drop_consumed(spans);
		SM_TRY(pull(spans));
	}

	size_t size = (size_t)((next ? next : end) - begin);
	span->bytes = begin;
	span->size = span->synced ? size : 0;
	span->skipped_packets |= !span->synced && !is_padding(begin, size);
	span->reference = spans->chunk.reference;
	span->time = spans->chunk.time;
	spans->start += size;
	if (!next) {
		span->ending = spans->ending;
		spans->ending = SM_PT_CONTINUES;
	}
	return NULL;
}

void sm_pt_spans_clear(struct sm_pt_spans *spans)
{
	sm_buf_clear(&spans->pending);
}
