/* Comparing and searching long runs of bytes, many at a time. */
#pragma once

#include <stddef.h>

/** How many of the @most bytes that start at @a and at @b are the same before the first difference. */
size_t sm_bytes_same_after(const void *a, const void *b, size_t most);

/** The same backwards, for the bytes that end at @a and at @b. */
size_t sm_bytes_same_before(const void *a, const void *b, size_t most);

/** The second of the first two line ends in a row, or NULL. */
const char *sm_bytes_find_empty_line(const char *at, const char *end);
