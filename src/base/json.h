/* Writes JSON into a buffer, minding the commas. A @key is NULL inside an array and at the top. */
#pragma once

#include "base/buf.h"

struct sm_json {
	struct sm_buf *out; /* the caller may drain it between calls */
	bool needs_comma;
	bool break_line; /* set it to start the next value on a new line */
};

void sm_json_begin_object(struct sm_json *json, const char *key);
void sm_json_end_object(struct sm_json *json);
void sm_json_begin_array(struct sm_json *json, const char *key);
void sm_json_end_array(struct sm_json *json);

/** Begins an object of an array, on a line of its own. */
void sm_json_begin_line(struct sm_json *json);
/** Ends the outermost object, and its line. */
void sm_json_end_document(struct sm_json *json);

/** NULL is written as null. Bytes that are not UTF-8 become U+FFFD. */
void sm_json_string(struct sm_json *json, const char *key, const char *text);
void sm_json_unsigned(struct sm_json *json, const char *key, uint64_t value);
void sm_json_fixed(struct sm_json *json, const char *key, uint64_t value, unsigned decimals);
void sm_json_signed(struct sm_json *json, const char *key, int64_t value);
/** As a string such as "0x401020". */
void sm_json_address(struct sm_json *json, const char *key, uint64_t address);
/** In full precision; NaN and infinities are written as null. */
void sm_json_double(struct sm_json *json, const char *key, double value);
void sm_json_bool(struct sm_json *json, const char *key, bool value);
/** A value that is JSON already. */
void sm_json_raw(struct sm_json *json, const char *key, const char *value);

/** An array from a vector of strings. */
#define sm_json_strings(json, key, vec) sm_json_string_array(json, key, (const char *const *)(vec)->items, (vec)->count)
void sm_json_string_array(struct sm_json *json, const char *key, const char *const *texts, size_t count);

/** Appends a quoted string. */
void sm_json_quote(struct sm_buf *out, const char *text);

/** @value, or null. */
static inline void sm_json_if_known(struct sm_json *json, const char *key, bool is_known, uint64_t value)
{
	if (is_known)
		sm_json_unsigned(json, key, value);
	else
		sm_json_raw(json, key, "null");
}
