/* A growing byte or text buffer. Running out of memory is remembered, so check once with sm_buf_check(). */
#pragma once

#include "base/error.h"

struct sm_buf {
	char *data; /* followed by a NUL once anything was added */
	size_t size, capacity;
	bool failed;
};

/** Makes room for @size more bytes. */
void sm_buf_reserve(struct sm_buf *buf, size_t size);

void sm_buf_add(struct sm_buf *buf, const void *bytes, size_t size);
void sm_buf_puts(struct sm_buf *buf, const char *text);
void sm_buf_putc(struct sm_buf *buf, char c);
void sm_buf_repeat(struct sm_buf *buf, char c, size_t count);
SM_PRINTF(2, 3) void sm_buf_printf(struct sm_buf *buf, const char *format, ...);

/** Writes @value in 7-bit groups, the lowest first, and returns their end. They take at most SM_VARINT_SIZE bytes. */
enum { SM_VARINT_SIZE = 10 };
static inline char *sm_put_varint(char *at, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	return at;
}

static inline void sm_buf_varint(struct sm_buf *buf, uint64_t value)
{
	if (buf->capacity - buf->size <= SM_VARINT_SIZE)
		sm_buf_reserve(buf, SM_VARINT_SIZE);
	if (buf->failed)
		return;

	char *end = sm_put_varint(buf->data + buf->size, value);
	buf->size = (size_t)(end - buf->data);
	*end = '\0';
}

/** Shortens the content to @size bytes and keeps the memory. */
void sm_buf_truncate(struct sm_buf *buf, size_t size);

static inline const char *sm_buf_text(const struct sm_buf *buf)
{
	return buf->data ? buf->data : "";
}

static inline struct sm_error *sm_buf_check(const struct sm_buf *buf)
{
	return buf->failed ? sm_error_no_memory() : NULL;
}

void sm_buf_clear(struct sm_buf *buf);
