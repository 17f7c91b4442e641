/* Text from inputs, made safe and measured for a terminal. */
#pragma once

#include "base/buf.h"

/** Decodes the UTF-8 character at *@text and steps past it. A bad byte gives U+FFFD. */
uint32_t sm_utf8_next(const char **text);

/** Appends @text with control characters and bad bytes written as \xNN, so that it cannot drive a terminal. */
void sm_text_printable(struct sm_buf *out, const char *text);

/** Terminal columns of printable text. Wide characters need a UTF-8 LC_CTYPE. */
size_t sm_text_width(const char *text);

/** Appends @text as printable, with its middle replaced by "…" if it is wider than @width. */
void sm_text_fit(struct sm_buf *out, const char *text, size_t width);

/** As sm_text_fit(), but a C++ or Rust name first loses template arguments, then outer scopes. */
void sm_text_fit_symbol(struct sm_buf *out, const char *symbol, size_t width);

/** The length of @symbol without a version such as "@@GLIBC_2.2.5". "@plt" is none. */
size_t sm_text_unversioned_length(const char *symbol);

/** Appends a count in at most six columns, such as "1.23G", or a time such as "45.6ms" if @unit is "ns". */
void sm_text_quantity(struct sm_buf *out, double value, const char *unit);

/** Appends one CSV cell: quoted where needed, printable, and never a spreadsheet formula. */
void sm_text_csv_cell(struct sm_buf *out, const char *text);

/** Appends @text as one word for a shell, quoted where needed. */
void sm_text_shell_word(struct sm_buf *out, const char *text);

/** Appends "; did you mean a or b?" if some of @candidates are close to @name. */
void sm_text_suggest(struct sm_buf *out, const char *name, const char *const *candidates, size_t count);

/** The place of @value in a NULL-terminated list, whatever its case; or an error that lists the choices. */
struct sm_error *sm_text_choose(const char *const *choices, const char *value, int *chosen);

static inline bool sm_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/** Whether @find, such as strstr, finds one of the NULL-terminated @words in @text. */
static inline bool sm_mentions_any(const char *text, const char *const *words,
				   char *(*find)(const char *, const char *))
{
	while (*words && !find(text, *words))
		words++;
	return *words;
}

static inline bool sm_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}
