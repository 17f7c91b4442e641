#include "base/bytes.h"

#include <endian.h>

#include "base/cursor.h"

/* Vectors by hand: memcmp() does not say where bytes differ, and memmem() is slow for a two-byte needle. */
typedef signed char byte_vector __attribute__((vector_size(16)));
typedef uint64_t word_vector __attribute__((vector_size(16)));
#define BLOCK (4 * sizeof(byte_vector))

static inline byte_vector load_vector(const char *at)
{
	byte_vector vector;

	memcpy(&vector, at, sizeof(vector));
	return vector;
}

static inline bool any_set(byte_vector vector)
{
	return ((word_vector)vector)[0] | ((word_vector)vector)[1];
}

static inline bool blocks_differ(const char *a, const char *b)
{
	byte_vector differences = { 0 };

#pragma GCC unroll 4
	for (size_t at = 0; at < BLOCK; at += sizeof(byte_vector))
		differences |= load_vector(a + at) ^ load_vector(b + at);
	return any_set(differences);
}

size_t sm_bytes_same_after(const void *a, const void *b, size_t most)
{
	const char *x = a, *y = b;
	size_t same = 0;

	while (same + BLOCK <= most && !blocks_differ(x + same, y + same))
		same += BLOCK;
	while (same < most && x[same] == y[same])
		same++;
	return same;
}

size_t sm_bytes_same_before(const void *a, const void *b, size_t most)
{
	const char *x = a, *y = b;
	size_t same = 0;

	while (same + BLOCK <= most && !blocks_differ(x - same - BLOCK, y - same - BLOCK))
		same += BLOCK;
	for (; same + 8 <= most; same += 8) {
		uint64_t differences = le64toh(sm_load64(x - same - 8) ^ sm_load64(y - same - 8));

		if (differences)
			return same + (size_t)__builtin_clzll(differences) / 8;
	}
	while (same < most && *(x - same - 1) == *(y - same - 1))
		same++;
	return same;
}

const char *sm_bytes_find_empty_line(const char *at, const char *end)
{
	for (; (size_t)(end - at) > 2 * BLOCK; at += 2 * BLOCK) {
		byte_vector pairs = { 0 };

#pragma GCC unroll 8
		for (size_t i = 0; i < 2 * BLOCK; i += sizeof(byte_vector))
			pairs |= (load_vector(at + i) == '\n') & (load_vector(at + i + 1) == '\n');
		if (any_set(pairs))
			break;
	}
	while ((at = memchr(at, '\n', (size_t)(end - at))) && ++at < end)
		if (*at == '\n')
			return at;
	return NULL;
}
