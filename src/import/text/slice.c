#include "import/text/slice.h"

#include "base/cursor.h"
#include "base/text.h"
#include "model/tree.h"

/* The processor does not fetch ahead across pages by itself. */
#define PREFETCH_DISTANCE 4096
#define QUOTED_BYTES 60
#define QUOTED_WIDTH 120

typedef signed char byte_vector __attribute__((vector_size(16)));
typedef uint64_t word_vector __attribute__((vector_size(16)));
#define BLOCK (4 * sizeof(byte_vector))

bool sm_slice_decimal(struct sm_slice text, uint64_t *value)
{
	uint64_t sum = 0;

	for (const char *at = text.at; at < text.end; at++)
		if (!sm_is_digit(*at) || __builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, *at - '0', &sum))
			return false;
	*value = sum;
	return !sm_slice_empty(text);
}

bool sm_slice_hex(struct sm_slice text, uint64_t *value)
{
	uint64_t sum = 0;

	if (sm_slice_empty(text) || sm_slice_size(text) > 16)
		return false;
	for (const char *at = text.at; at < text.end; at++) {
		int lower = *at | 0x20;

		if (!sm_is_digit(*at) && (lower < 'a' || lower > 'f'))
			return false;
		sum = sum << 4 | (uint64_t)(sm_is_digit(*at) ? *at - '0' : lower - 'a' + 10);
	}
	*value = sum;
	return true;
}

struct sm_slice sm_slice_skip_bom(struct sm_slice text)
{
	if (sm_slice_starts(text, "\xef\xbb\xbf"))
		text.at += 3;
	return text;
}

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

size_t sm_common_prefix(struct sm_slice a, struct sm_slice b)
{
	size_t most = SM_MIN(sm_slice_size(a), sm_slice_size(b)), same = 0;

	while (same + BLOCK <= most && !blocks_differ(a.at + same, b.at + same))
		same += BLOCK;
	while (same < most && a.at[same] == b.at[same])
		same++;
	return same;
}

size_t sm_common_suffix(struct sm_slice a, struct sm_slice b)
{
	size_t most = SM_MIN(sm_slice_size(a), sm_slice_size(b)), same = 0;

	while (same + BLOCK <= most && !blocks_differ(a.end - same - BLOCK, b.end - same - BLOCK))
		same += BLOCK;
	while (same + 8 <= most && sm_load64(a.end - same - 8) == sm_load64(b.end - same - 8))
		same += 8;
	while (same < most && *(a.end - same - 1) == *(b.end - same - 1))
		same++;
	return same;
}

/* memmem() takes a byte at a time for so short a needle. */
const char *sm_find_empty_line(struct sm_slice text)
{
	for (; sm_slice_size(text) > BLOCK; text.at += BLOCK) {
		byte_vector pairs = { 0 };

		__builtin_prefetch(text.at + SM_MIN(sm_slice_size(text), PREFETCH_DISTANCE));

#pragma GCC unroll 4
		for (size_t at = 0; at < BLOCK; at += sizeof(byte_vector))
			pairs |= (load_vector(text.at + at) == '\n') & (load_vector(text.at + at + 1) == '\n');
		if (any_set(pairs))
			break;
	}
	for (const char *at = text.at; (at = memchr(at, '\n', (size_t)(text.end - at))) && ++at < text.end;)
		if (*at == '\n')
			return at;
	return NULL;
}

bool sm_is_pasted_line(struct sm_slice line)
{
	struct sm_slice first = sm_take_word(&line);

	if (sm_slice_starts(first, "```") || sm_slice_is(first, "$") || sm_slice_is(first, "%"))
		return true;
	if (sm_slice_starts(first, "[") && sm_slice_find(first, "@")) { /* [user@host folder]$ */
		struct sm_slice second = sm_take_word(&line);

		return sm_slice_ends(second, "]$") || sm_slice_ends(second, "]#");
	}
	return (sm_slice_ends(first, "$") || sm_slice_ends(first, "#")) && sm_slice_find(first, "@") &&
	       sm_slice_find(first, ":") && !sm_slice_find(first, ";");
}

struct sm_error *sm_line_error(struct sm_slice line, const char *cause)
{
	SM_SCOPED(sm_buf) start = { 0 };
	SM_SCOPED(sm_buf) quoted = { 0 };

	line = sm_slice_trim(line);
	sm_buf_add(&start, line.at, SM_MIN(sm_slice_size(line), QUOTED_BYTES));
	sm_text_fit(&quoted, sm_buf_text(&start), QUOTED_WIDTH);
	return sm_error_new(SM_ERROR_FORMAT, "%s: \"%s%s\"", cause, sm_buf_text(&quoted),
			    sm_slice_size(line) > QUOTED_BYTES ? "..." : "");
}

struct sm_error *sm_line_limit_error(void)
{
	return sm_error_new(SM_ERROR_LIMIT, "longer than %zu MiB, which is the limit", SM_MAX_LINE >> 20);
}

struct sm_error *sm_depth_limit_error(void)
{
	return sm_error_new(SM_ERROR_LIMIT, "a stack has over %d frames, which is the limit", SM_MAX_DEPTH);
}
