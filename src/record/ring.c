#include "record/ring.h"

int sm_ring_map(const struct sm_kernel *kernel, struct sm_ring *ring, size_t size)
{
	void *at = NULL;
	/* Writable, so that the kernel heeds data_tail and never overwrites what was not read. */
	int result = kernel->map(ring->mapped_fd, size + (size_t)getpagesize(), 0, true, &at);

	ring->page = at;
	ring->size = size;
	return result;
}

void sm_ring_unmap(const struct sm_kernel *kernel, struct sm_ring *ring)
{
	if (ring->page)
		kernel->unmap(ring->page, ring->size + (size_t)getpagesize());
	ring->page = NULL;
}

static void copy_bytes(const struct sm_ring *ring, uint64_t from, size_t size, struct sm_buf *out)
{
	const char *data = (const char *)ring->page + getpagesize();
	size_t start = from & (ring->size - 1), before_wrap = SM_MIN(size, ring->size - start);

	sm_buf_add(out, data + start, before_wrap);
	sm_buf_add(out, data, size - before_wrap);
}

/* Records are 8-byte aligned, so a header never wraps. */
static void copy_records(const struct sm_ring *ring, uint64_t from, uint64_t to, const struct sm_ring_copier *copier,
			 struct sm_buf *out)
{
	SM_SCOPED(sm_buf) wrapped = { 0 };
	struct sm_perf_record record;

	for (size_t size; from < to; from += size) {
		const char *at = (const char *)ring->page + getpagesize() + (from & (ring->size - 1));

		size = ((const struct perf_event_header *)at)->size;
		if ((from & (ring->size - 1)) + size > ring->size) {
			copy_bytes(ring, from, size, &wrapped);
			at = wrapped.data;
		}

		struct sm_cursor whole = sm_cursor_of(at, size, false);
		out->failed |= wrapped.failed;
		if (wrapped.failed || !sm_perf_next_record(&whole, &record))
			return;
		copier->copy(copier->context, &record, out);
	}
}

struct sm_error *sm_ring_take(struct sm_ring *ring, const struct sm_ring_copier *copier, struct sm_buf *records)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE), tail = ring->page->data_tail;

	if (head != tail)
		ring->may_have_overflowed = head - tail + UINT16_MAX >= ring->size;
	sm_buf_truncate(records, 0);
	if (copier)
		copy_records(ring, tail, head, copier, records);
	else
		copy_bytes(ring, tail, head - tail, records);
	__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
	return sm_buf_check(records);
}
