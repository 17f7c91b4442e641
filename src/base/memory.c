#include "base/memory.h"

#include <stdint.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum { WORTH_A_CALL = 32 << 10 };

static void advise(void *start, size_t size, int advice)
{
	size_t slack = (uintptr_t)start % (uintptr_t)getpagesize();

	madvise((char *)start - slack, size + slack, advice);
}

void sm_prefer_huge_pages(void *start, size_t size)
{
	if (start && size >= SM_HUGE_PAGE)
		advise(start, size, MADV_HUGEPAGE);
}

void *sm_calloc_table(size_t count, size_t item_size)
{
	void *table = calloc(count, item_size);

	sm_prefer_huge_pages(table, count * item_size);
	/* A page that is read before it is written faults twice, and the second fault interrupts every other thread. */
	if (table && count * item_size >= WORTH_A_CALL)
		advise(table, count * item_size, MADV_POPULATE_WRITE);
	return table;
}

void *sm_map_aligned(size_t size)
{
	char *space = mmap(NULL, size + SM_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (space == MAP_FAILED)
		return NULL;

	size_t slack = -(uintptr_t)space % SM_HUGE_PAGE;
	munmap(space, slack);
	munmap(space + slack + size, SM_HUGE_PAGE - slack);
	return space + slack;
}
