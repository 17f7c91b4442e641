/* A priority queue that gives the earliest entry first. A zeroed one is empty. */
#pragma once

#include "base/vec.h"

struct sm_heap_entry {
	uint64_t time;
	uint64_t position; /* orders entries of equal time */
	const void *item;
};
typedef SM_VEC(struct sm_heap_entry) sm_heap;

static inline bool sm_heap_is_before(const struct sm_heap_entry *a, const struct sm_heap_entry *b)
{
	return a->time < b->time || (a->time == b->time && a->position < b->position);
}

static inline struct sm_error *sm_heap_push(sm_heap *heap, struct sm_heap_entry entry)
{
	size_t at = heap->count;

	SM_TRY(sm_vec_push(heap, entry));
	for (; at && sm_heap_is_before(&entry, &heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = entry;
	return NULL;
}

/** @heap is not empty. */
static inline struct sm_heap_entry sm_heap_pop(sm_heap *heap)
{
	struct sm_heap_entry *items = heap->items, first = items[0], last = items[--heap->count];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count && sm_heap_is_before(&items[child + 1], &items[child]);
		if (!sm_heap_is_before(&items[child], &last))
			break;
		items[at] = items[child];
	}
	items[at] = last;
	return first;
}
