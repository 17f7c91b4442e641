#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/vec.h"

/* Lengthens the content by @size bytes and returns where they start. */
static char *extend(struct sm_buf *buf, size_t size)
{
	if (size >= buf->capacity - buf->size &&
	    (size > SIZE_MAX / 2 || sm_vec_grow(&buf->data, &buf->capacity, buf->size + size + 1, 1))) {
		buf->failed = true;
		return NULL;
	}
	buf->size += size;
	buf->data[buf->size] = '\0';
	return buf->data + buf->size - size;
}

void sm_buf_reserve(struct sm_buf *buf, size_t size)
{
	if (extend(buf, size))
		sm_buf_truncate(buf, buf->size - size);
}

void sm_buf_add(struct sm_buf *buf, const void *bytes, size_t size)
{
	char *at = extend(buf, size);

	if (at && size)
		memcpy(at, bytes, size);
}

void sm_buf_puts(struct sm_buf *buf, const char *text)
{
	sm_buf_add(buf, text, strlen(text));
}

void sm_buf_putc(struct sm_buf *buf, char c)
{
	sm_buf_add(buf, &c, 1);
}

void sm_buf_repeat(struct sm_buf *buf, char c, size_t count)
{
	char *at = extend(buf, count);

	if (at)
		memset(at, c, count);
}

void sm_buf_printf(struct sm_buf *buf, const char *format, ...)
{
	char small[256];
	va_list args, again;

	va_start(args, format);
	va_copy(again, args);
	int length = vsnprintf(small, sizeof(small), format, args);
	char *at = extend(buf, (size_t)length);
	if (at && (size_t)length < sizeof(small))
		memcpy(at, small, (size_t)length);
	else if (at)
		vsnprintf(at, (size_t)length + 1, format, again);
	va_end(again);
	va_end(args);
}

void sm_buf_truncate(struct sm_buf *buf, size_t size)
{
	if (size < buf->size) {
		buf->size = size;
		buf->data[size] = '\0';
	}
}

void sm_buf_clear(struct sm_buf *buf)
{
	free(buf->data);
	*buf = (struct sm_buf){ 0 };
}
