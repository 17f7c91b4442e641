/* Gives each distinct byte string (a name, or a struct with no padding) a dense id, counted from 0. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

#define SM_NONE UINT32_MAX

struct sm_interned {
	const char *bytes; /* 8-byte aligned, followed by a NUL, and never moved */
	uint32_t size, hash;
};

/** A zeroed table is empty. Concurrent lookups are safe while nothing is added. */
struct sm_intern {
	SM_VEC(struct sm_interned) entries;
	uint32_t *slots; /* id + 1 */
	size_t mask;
	struct sm_arena arena;
};

/** The bytes are new exactly when *@id is the count before the call. */
struct sm_error *sm_intern(struct sm_intern *table, const void *bytes, size_t size, uint32_t *id);

/** The id, or SM_NONE. */
uint32_t sm_intern_find(const struct sm_intern *table, const void *bytes, size_t size);

static inline const void *sm_intern_get(const struct sm_intern *table, uint32_t id)
{
	return table->entries.items[id].bytes;
}

static inline uint32_t sm_intern_count(const struct sm_intern *table)
{
	return (uint32_t)table->entries.count;
}

void sm_intern_clear(struct sm_intern *table);
