#include "base/hash.h"

#include "base/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t sm_hash_bytes(const void *bytes, size_t size)
{
	return size ? XXH3_64bits(bytes, size) : 0;
}

static struct sm_error *grow(struct sm_map *map)
{
	struct sm_map grown = *map;

	grown.mask = map->entries ? map->mask * 2 + 1 : 15;
	grown.entries = sm_calloc_table(grown.mask + 1, sizeof(*grown.entries));
	SM_TRY_ALLOC(grown.entries);
	for (size_t at = 0; map->entries && at <= map->mask; at++)
		if (map->entries[at].key)
			*sm_map_probe(&grown, map->entries[at].key) = map->entries[at];
	free(map->entries);
	*map = grown;
	return NULL;
}

struct sm_error *sm_map_slot(struct sm_map *map, uint64_t key, uint64_t **value)
{
	if (!key) {
		map->count += !map->has_zero;
		map->has_zero = true;
		*value = &map->zero_value;
		return NULL;
	}
	if (!map->entries || map->count * 2 > map->mask)
		SM_TRY(grow(map));

	struct sm_map_entry *entry = sm_map_probe(map, key);
	map->count += !entry->key;
	entry->key = key;
	*value = &entry->value;
	return NULL;
}

struct sm_error *sm_map_put(struct sm_map *map, uint64_t key, uint64_t value)
{
	uint64_t *slot;

	SM_TRY(sm_map_slot(map, key, &slot));
	*slot = value;
	return NULL;
}

bool sm_map_next(const struct sm_map *map, size_t *position, struct sm_map_entry *entry)
{
	if (!*position) {
		*position = 1;
		if (map->has_zero) {
			*entry = (struct sm_map_entry){ .value = map->zero_value };
			return true;
		}
	}
	while (map->entries && *position <= map->mask + 1) {
		*entry = map->entries[(*position)++ - 1];
		if (entry->key)
			return true;
	}
	return false;
}

void sm_map_clear(struct sm_map *map)
{
	free(map->entries);
	*map = (struct sm_map){ 0 };
}
