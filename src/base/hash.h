/* Hash functions, and a table from 64-bit keys to 64-bit values. */
#pragma once

#include "base/error.h"

uint64_t sm_hash_bytes(const void *bytes, size_t size);

static inline uint64_t sm_hash_u64(uint64_t key)
{
	__uint128_t product = (__uint128_t)(key ^ 0x2d358dccaa6c78a5ULL) * 0x9e3779b97f4a7c15ULL;

	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static inline uint64_t sm_hash_pair(uint64_t a, uint64_t b)
{
	return sm_hash_u64(sm_hash_u64(a) + b);
}

/** Two 32-bit numbers as one key. */
static inline uint64_t sm_key(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

struct sm_map_entry {
	uint64_t key, value;
};

/** A zeroed map is empty. Any key is allowed. Concurrent lookups are safe while nothing is added. */
struct sm_map {
	struct sm_map_entry *entries;
	size_t mask, count;
	bool has_zero; /* key 0 marks a free entry, so it is kept aside */
	uint64_t zero_value;
};

static inline struct sm_map_entry *sm_map_probe(const struct sm_map *map, uint64_t key)
{
	size_t at = sm_hash_u64(key) & map->mask;

	while (map->entries[at].key && map->entries[at].key != key)
		at = (at + 1) & map->mask;
	return &map->entries[at];
}

/** The value of @key, or @otherwise. */
static inline uint64_t sm_map_get(const struct sm_map *map, uint64_t key, uint64_t otherwise)
{
	if (!key)
		return map->has_zero ? map->zero_value : otherwise;
	if (!map->entries)
		return otherwise;

	const struct sm_map_entry *entry = sm_map_probe(map, key);
	return entry->key ? entry->value : otherwise;
}

/** Lends the value of @key, added as 0 if absent, until the next addition. */
struct sm_error *sm_map_slot(struct sm_map *map, uint64_t key, uint64_t **value);
struct sm_error *sm_map_put(struct sm_map *map, uint64_t key, uint64_t value);

/** Visits entries in no set order; start with *@position = 0. */
bool sm_map_next(const struct sm_map *map, size_t *position, struct sm_map_entry *entry);

void sm_map_clear(struct sm_map *map);
