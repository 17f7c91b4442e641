/* Large tables are walked at random, where huge pages save most of the TLB misses and page faults. */
#pragma once

#include <stdlib.h>
#include <sys/mman.h>

#include "base/scope.h"

#define SM_HUGE_PAGE ((size_t)2 << 20)

void sm_prefer_huge_pages(void *start, size_t size);

/** calloc() for a table that will be written all over. */
void *sm_calloc_table(size_t count, size_t item_size);

/** Zeroed memory that starts at a huge page's boundary, or NULL. Release it with munmap(). */
void *sm_map_aligned(size_t size);
