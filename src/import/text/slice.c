#include "import/text/slice.h"

#include "base/text.h"
#include "model/tree.h"

#define QUOTED_BYTES 60
#define QUOTED_WIDTH 120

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
