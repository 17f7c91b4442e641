/* Numbers as exact text. */
#pragma once

#include "base/buf.h"

void sm_number_unsigned(struct sm_buf *out, uint64_t value);

/** Lower case, with no prefix. */
void sm_number_hex(struct sm_buf *out, uint64_t value);

/** The same, written in front of @end, where there is room for 16 digits. Returns the first digit. */
static inline char *sm_number_hex_before(char *end, uint64_t value)
{
	do
		*--end = "0123456789abcdef"[value & 15];
	while (value >>= 4);
	return end;
}

#define SM_NUMBER_WIDEST 20

/** Padded on the left to @width, up to SM_NUMBER_WIDEST. For output that printf is too slow for, such as a trace's. */
void sm_number_unsigned_padded(struct sm_buf *out, uint64_t value, size_t width, char padding);
void sm_number_hex_padded(struct sm_buf *out, uint64_t value, size_t width, char padding);

/** @value / 10^@decimals, with no trailing zeros after the point. */
void sm_number_fixed(struct sm_buf *out, uint64_t value, unsigned decimals);

/** Text that reads back as exactly @value; "nan" for NaN. */
void sm_number_double(struct sm_buf *out, double value);

/** Reads "7" or "4-7", and steps *@text past it. */
bool sm_number_range(const char **text, int32_t *first, int32_t *last);
