/* Pieces of text that are not NUL-terminated: lines, words and numbers. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/** The longest line of either text format, in bytes. */
#define SM_MAX_LINE ((size_t)16 << 20)

struct sm_slice {
	const char *at, *end;
};

static inline struct sm_slice sm_slice_of(const void *bytes, size_t size)
{
	const char *at = bytes ? bytes : "";

	return (struct sm_slice){ at, at + size };
}

static inline size_t sm_slice_size(struct sm_slice text)
{
	return (size_t)(text.end - text.at);
}

static inline bool sm_slice_empty(struct sm_slice text)
{
	return text.at == text.end;
}

static inline bool sm_is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static inline bool sm_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool sm_slice_starts(struct sm_slice text, const char *prefix)
{
	return sm_slice_size(text) >= strlen(prefix) && !memcmp(text.at, prefix, strlen(prefix));
}

static inline bool sm_slice_ends(struct sm_slice text, const char *suffix)
{
	return sm_slice_size(text) >= strlen(suffix) && !memcmp(text.end - strlen(suffix), suffix, strlen(suffix));
}

static inline bool sm_slice_is(struct sm_slice text, const char *word)
{
	return sm_slice_size(text) == strlen(word) && sm_slice_starts(text, word);
}

static inline bool sm_slice_equal(struct sm_slice a, struct sm_slice b)
{
	return sm_slice_size(a) == sm_slice_size(b) && (sm_slice_empty(a) || !memcmp(a.at, b.at, sm_slice_size(a)));
}

/** The first place of @needle, or NULL. */
static inline const char *sm_slice_find(struct sm_slice text, const char *needle)
{
	return sm_slice_empty(text) ? NULL : memmem(text.at, sm_slice_size(text), needle, strlen(needle));
}

static inline struct sm_slice sm_slice_trim_end(struct sm_slice text)
{
	while (text.at < text.end && sm_is_space(text.end[-1]))
		text.end--;
	return text;
}

static inline struct sm_slice sm_slice_trim(struct sm_slice text)
{
	while (text.at < text.end && sm_is_space(*text.at))
		text.at++;
	return sm_slice_trim_end(text);
}

/** Takes the first line off @text. It loses its line end and trailing spaces. */
static inline struct sm_slice sm_take_line(struct sm_slice *text)
{
	const char *newline = memchr(text->at, '\n', sm_slice_size(*text));
	struct sm_slice line = { text->at, newline ? newline : text->end };

	text->at = newline ? newline + 1 : text->end;
	return sm_slice_trim_end(line);
}

/** Takes the first word off @text; empty if there is none. */
static inline struct sm_slice sm_take_word(struct sm_slice *text)
{
	while (text->at < text->end && sm_is_space(*text->at))
		text->at++;

	struct sm_slice word = { text->at, text->at };
	while (word.end < text->end && !sm_is_space(*word.end))
		word.end++;
	text->at = word.end;
	return word;
}

static inline struct sm_slice sm_take_last_word(struct sm_slice *text)
{
	*text = sm_slice_trim_end(*text);

	struct sm_slice word = { text->end, text->end };
	while (word.at > text->at && !sm_is_space(word.at[-1]))
		word.at--;
	text->end = word.at;
	return word;
}

/** Whether all of @text is a number that fits. */
bool sm_slice_decimal(struct sm_slice text, uint64_t *value);
bool sm_slice_hex(struct sm_slice text, uint64_t *value);

static inline bool sm_slice_is_hex(struct sm_slice text)
{
	return sm_slice_hex(text, &(uint64_t){ 0 });
}

struct sm_slice sm_slice_skip_bom(struct sm_slice text);

/** How many bytes @a and @b share at their starts, or at their ends. */
static inline size_t sm_common_prefix(struct sm_slice a, struct sm_slice b)
{
	return sm_bytes_same_after(a.at, b.at, SM_MIN(sm_slice_size(a), sm_slice_size(b)));
}

static inline size_t sm_common_suffix(struct sm_slice a, struct sm_slice b)
{
	return sm_bytes_same_before(a.end, b.end, SM_MIN(sm_slice_size(a), sm_slice_size(b)));
}

/** A shell prompt or a Markdown fence, which came along when the text was pasted. */
bool sm_is_pasted_line(struct sm_slice line);

/** An SM_ERROR_FORMAT that gives @cause and quotes the start of @line. */
SM_NEVER_NULL struct sm_error *sm_line_error(struct sm_slice line, const char *cause);

SM_NEVER_NULL struct sm_error *sm_line_limit_error(void);
SM_NEVER_NULL struct sm_error *sm_depth_limit_error(void);
