/* Large tables are walked at random, where huge pages save most of the TLB misses and page faults. */
#pragma once

#include <stdlib.h>
#include <sys/mman.h>

#include "base/scope.h"

#define SM_HUGE_PAGE ((size_t)2 << 20)

static inline void sm_prefer_huge_pages(void *start, size_t size)
{
	size_t slack = (uintptr_t)start % (uintptr_t)getpagesize();

	if (start && size >= SM_HUGE_PAGE)
		madvise((char *)start - slack, size + slack, MADV_HUGEPAGE);
}

/** calloc() for what may be large. */
static inline void *sm_calloc_table(size_t count, size_t item_size)
{
	void *table = calloc(count, item_size);

	sm_prefer_huge_pages(table, count * item_size);
	return table;
}
