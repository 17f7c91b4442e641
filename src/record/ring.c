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

struct sm_error *sm_ring_take(struct sm_ring *ring, struct sm_buf *records)
{
	const char *data = (const char *)ring->page + getpagesize();
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE), tail = ring->page->data_tail;
	size_t start = tail & (ring->size - 1), before_wrap = SM_MIN(head - tail, ring->size - start);

	if (head != tail)
		ring->may_have_overflowed = head - tail + UINT16_MAX >= ring->size;
	sm_buf_truncate(records, 0);
	sm_buf_add(records, data + start, before_wrap);
	sm_buf_add(records, data, head - tail - before_wrap);
	__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
	return sm_buf_check(records);
}
