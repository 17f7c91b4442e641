#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

enum { FIRST_BLOCK = 1024, LARGEST_BLOCK = 1 << 20 };

struct sm_arena_block {
	struct sm_arena_block *previous;
	size_t size;
	char bytes[];
};

void *sm_arena_alloc(struct sm_arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = (SM_MAX(size, 1) + 7) & ~(size_t)7;
	if (size > arena->left) {
		size_t usual = arena->blocks ? SM_MIN(arena->blocks->size * 2, LARGEST_BLOCK) : FIRST_BLOCK;
		size_t block_size = SM_MAX(size, usual);
		struct sm_arena_block *block = calloc(1, sizeof(*block) + block_size);

		if (!block)
			return NULL;
		block->previous = arena->blocks;
		block->size = block_size;
		*arena = (struct sm_arena){ .blocks = block, .next = block->bytes, .left = block_size };
	}
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

char *sm_arena_copy(struct sm_arena *arena, const void *bytes, size_t size)
{
	char *copy = sm_arena_alloc(arena, size + 1);

	if (copy && size)
		memcpy(copy, bytes, size);
	return copy;
}

char *sm_arena_strdup(struct sm_arena *arena, const char *text)
{
	return sm_arena_copy(arena, text, strlen(text));
}

char *sm_arena_printf(struct sm_arena *arena, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		return NULL;

	char *copy = sm_arena_copy(arena, text, (size_t)length);
	free(text);
	return copy;
}

void sm_arena_take(struct sm_arena *arena, struct sm_arena *other)
{
	struct sm_arena_block **end = &other->blocks;

	while (*end)
		end = &(*end)->previous;
	*end = arena->blocks;
	*arena = *other;
	*other = (struct sm_arena){ 0 };
}

void sm_arena_clear(struct sm_arena *arena)
{
	while (arena->blocks) {
		struct sm_arena_block *block = arena->blocks;

		arena->blocks = block->previous;
		free(block);
	}
	*arena = (struct sm_arena){ 0 };
}
