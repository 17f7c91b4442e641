/* Many small allocations with one lifetime. A zeroed arena is empty. Not thread-safe. */
#pragma once

#include "base/scope.h"

struct sm_arena {
	struct sm_arena_block *blocks;
	char *next;
	size_t left;
};

/** Zeroed and 8-byte aligned; NULL when out of memory. */
void *sm_arena_alloc(struct sm_arena *arena, size_t size);

/** Copies @size bytes and adds a NUL. */
char *sm_arena_copy(struct sm_arena *arena, const void *bytes, size_t size);
char *sm_arena_strdup(struct sm_arena *arena, const char *text);
SM_PRINTF(2, 3) char *sm_arena_printf(struct sm_arena *arena, const char *format, ...);

/** Takes over all that @other holds. */
void sm_arena_take(struct sm_arena *arena, struct sm_arena *other);

void sm_arena_clear(struct sm_arena *arena);
