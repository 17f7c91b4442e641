#include "base/intern.h"

#include "base/hash.h"
#include "base/memory.h"

static uint32_t *probe(const struct sm_intern *table, const void *bytes, size_t size, uint32_t hash)
{
	for (size_t at = hash & table->mask;; at = (at + 1) & table->mask) {
		uint32_t *slot = &table->slots[at];

		if (!*slot)
			return slot;

		const struct sm_interned *entry = &table->entries.items[*slot - 1];
		if (entry->hash == hash && entry->size == size && (!size || !memcmp(entry->bytes, bytes, size)))
			return slot;
	}
}

static struct sm_error *grow(struct sm_intern *table)
{
	size_t mask = table->slots ? table->mask * 2 + 1 : 63;
	uint32_t *slots = sm_calloc_table(mask + 1, sizeof(*slots));

	SM_TRY_ALLOC(slots);
	for (uint32_t id = 0; id < table->entries.count; id++) {
		size_t at = table->entries.items[id].hash & mask;

		while (slots[at])
			at = (at + 1) & mask;
		slots[at] = id + 1;
	}
	free(table->slots);
	table->slots = slots;
	table->mask = mask;
	return NULL;
}

struct sm_error *sm_intern(struct sm_intern *table, const void *bytes, size_t size, uint32_t *id)
{
	if (size > INT32_MAX || table->entries.count > INT32_MAX)
		return sm_error_no_memory();
	if (!table->slots || table->entries.count * 2 > table->mask)
		SM_TRY(grow(table));

	uint32_t hash = (uint32_t)sm_hash_bytes(bytes, size);
	uint32_t *slot = probe(table, bytes, size, hash);
	if (!*slot) {
		const char *copy = sm_arena_copy(&table->arena, bytes, size);

		SM_TRY_ALLOC(copy);
		SM_TRY(sm_vec_push(&table->entries, (struct sm_interned){ copy, (uint32_t)size, hash }));
		*slot = (uint32_t)table->entries.count;
	}
	*id = *slot - 1;
	return NULL;
}

uint32_t sm_intern_find(const struct sm_intern *table, const void *bytes, size_t size)
{
	return table->slots ? *probe(table, bytes, size, (uint32_t)sm_hash_bytes(bytes, size)) - 1 : SM_NONE;
}

void sm_intern_clear(struct sm_intern *table)
{
	sm_vec_clear(&table->entries);
	free(table->slots);
	sm_arena_clear(&table->arena);
	*table = (struct sm_intern){ 0 };
}
