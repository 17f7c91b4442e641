/*
 * Finds the string id of a short label in a few instructions. It goes by content and never by address, so a buffer may
 * be reused, and the instructions run do not change with the layout of memory.
 */
#pragma once

#include "base/cursor.h"

#define SM_CACHED_LABEL_MAX 32
#define SM_LABEL_CACHE_BITS 8

/** The four words hold every byte of the label, some of them twice. */
struct sm_cached_label {
	uint64_t size, head, tail, after_head, before_tail;
	uint64_t id;
};

/** A zeroed cache is empty. */
struct sm_label_cache {
	struct sm_cached_label entries[1 << SM_LABEL_CACHE_BITS];
};

/**
 * Where the id of @text belongs, whose @size is at most SM_CACHED_LABEL_MAX and leaves out its NUL. The id is 0 unless
 * the label was there already; the caller then sets it.
 */
static inline uint64_t *sm_label_cache_claim(struct sm_label_cache *cache, const char *text, size_t size)
{
	const char *end = text + size;
	uint64_t head = 0, tail = 0, after_head = 0, before_tail = 0;

	if (size >= 8) {
		head = sm_load64(text);
		tail = sm_load64(end - 8);
	} else if (size >= 4) {
		head = sm_load32(text);
		tail = sm_load32(end - 4);
	} else if (size) {
		head = sm_load16(text);
		tail = (uint8_t)end[-1];
	}
	if (size > 16) {
		after_head = sm_load64(text + 8);
		before_tail = sm_load64(end - 16);
	}

	uint64_t hash = (head + 2 * tail + 4 * after_head) * 0x9e3779b97f4a7c15ULL;
	struct sm_cached_label *entry = &cache->entries[hash >> (64 - SM_LABEL_CACHE_BITS)];
	if (entry->size != size || entry->head != head || entry->tail != tail || entry->after_head != after_head ||
	    entry->before_tail != before_tail)
		*entry = (struct sm_cached_label){ size, head, tail, after_head, before_tail, .id = 0 };
	return &entry->id;
}
