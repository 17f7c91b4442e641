/* Bounded reads of untrusted bytes. A read past the end yields zeros and sets `failed`, so check once at the end. */
#pragma once

#include "base/scope.h"

struct sm_cursor {
	const uint8_t *at, *end;
	bool swap; /* the data has the other byte order */
	bool failed;
};

static inline uint64_t sm_load64(const void *at)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

static inline uint32_t sm_load32(const void *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

static inline uint16_t sm_load16(const void *at)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

static inline struct sm_cursor sm_cursor_of(const void *bytes, size_t size, bool swap)
{
	const uint8_t *at = bytes ? bytes : (const void *)"";

	return (struct sm_cursor){ .at = at, .end = at + size, .swap = swap };
}

static inline size_t sm_cursor_left(const struct sm_cursor *cur)
{
	return (size_t)(cur->end - cur->at);
}

/** Steps over @size bytes and returns their start, or NULL if there are fewer. */
static inline const uint8_t *sm_cursor_take(struct sm_cursor *cur, uint64_t size)
{
	if (__builtin_expect(size > sm_cursor_left(cur), 0)) {
		cur->at = cur->end;
		cur->failed = true;
		return NULL;
	}
	cur->at += size;
	return cur->at - size;
}

static inline const uint8_t *sm_cursor_take_array(struct sm_cursor *cur, uint64_t count, size_t item_size)
{
	uint64_t size;

	return sm_cursor_take(cur, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/** What is left of @cur after @offset bytes. */
static inline struct sm_cursor sm_cursor_from(struct sm_cursor cur, uint64_t offset)
{
	sm_cursor_take(&cur, offset);
	return cur;
}

/** The next @size bytes as a cursor of their own. */
static inline struct sm_cursor sm_cursor_split(struct sm_cursor *cur, uint64_t size)
{
	const uint8_t *at = sm_cursor_take(cur, size);
	struct sm_cursor part = sm_cursor_of(at, at ? size : 0, cur->swap);

	part.failed = !at;
	return part;
}

static inline uint8_t sm_cursor_u8(struct sm_cursor *cur)
{
	const uint8_t *at = sm_cursor_take(cur, 1);

	return at ? *at : 0;
}

static inline uint16_t sm_cursor_u16(struct sm_cursor *cur)
{
	const uint8_t *at = sm_cursor_take(cur, 2);
	uint16_t value = at ? sm_load16(at) : 0;

	return cur->swap ? __builtin_bswap16(value) : value;
}

static inline uint32_t sm_cursor_u32(struct sm_cursor *cur)
{
	const uint8_t *at = sm_cursor_take(cur, 4);
	uint32_t value = at ? sm_load32(at) : 0;

	return cur->swap ? __builtin_bswap32(value) : value;
}

static inline uint64_t sm_cursor_u64(struct sm_cursor *cur)
{
	const uint8_t *at = sm_cursor_take(cur, 8);
	uint64_t value = at ? sm_load64(at) : 0;

	return cur->swap ? __builtin_bswap64(value) : value;
}

/** A number of 8 bytes if that is @size, and else of 4. */
static inline uint64_t sm_cursor_word(struct sm_cursor *cur, unsigned size)
{
	return size == 8 ? sm_cursor_u64(cur) : sm_cursor_u32(cur);
}

/** A LEB128 number. One of more than 35 bits fails the cursor, so that products with small factors cannot overflow. */
static inline int64_t sm_cursor_leb(struct sm_cursor *cur, bool is_signed)
{
	int64_t value = 0;

	for (unsigned shift = 0; shift < 35; shift += 7) {
		uint8_t byte = sm_cursor_u8(cur);

		value |= (int64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return is_signed && byte & 0x40 ? value - ((int64_t)1 << (shift + 7)) : value;
	}
	cur->failed = true;
	return 0;
}

/** A NUL-terminated string; "" and `failed` if it has no end. */
static inline const char *sm_cursor_string(struct sm_cursor *cur)
{
	const uint8_t *at = sm_cursor_take(cur, strnlen((const char *)cur->at, sm_cursor_left(cur)) + 1);

	return at ? (const char *)at : "";
}
