#include "base/number.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

static inline void add_digits(struct sm_buf *out, uint64_t value, unsigned base, size_t width, char padding)
{
	char digits[SM_NUMBER_WIDEST];
	size_t at = sizeof(digits);

	if (width)
		memset(digits, padding, sizeof(digits));
	do
		digits[--at] = "0123456789abcdef"[value % base];
	while (value /= base);
	at = SM_MIN(at, sizeof(digits) - SM_MIN(width, sizeof(digits)));
	sm_buf_add(out, digits + at, sizeof(digits) - at);
}

void sm_number_unsigned(struct sm_buf *out, uint64_t value)
{
	add_digits(out, value, 10, 0, 0);
}

void sm_number_hex(struct sm_buf *out, uint64_t value)
{
	add_digits(out, value, 16, 0, 0);
}

void sm_number_unsigned_padded(struct sm_buf *out, uint64_t value, size_t width, char padding)
{
	add_digits(out, value, 10, width, padding);
}

void sm_number_hex_padded(struct sm_buf *out, uint64_t value, size_t width, char padding)
{
	add_digits(out, value, 16, width, padding);
}

void sm_number_fixed(struct sm_buf *out, uint64_t value, unsigned decimals)
{
	uint64_t one = 1;

	for (; decimals && value % 10 == 0; decimals--)
		value /= 10;
	for (unsigned i = 0; i < decimals; i++)
		one *= 10;
	sm_number_unsigned(out, value / one);
	if (decimals) {
		sm_buf_putc(out, '.');
		sm_number_unsigned_padded(out, value % one, decimals, '0');
	}
}

void sm_number_double(struct sm_buf *out, double value)
{
	char text[32] = "nan";

	if (value >= 0 && value < 0x1p53 && value == (double)(uint64_t)value) {
		sm_number_unsigned(out, (uint64_t)value);
		return;
	}
	for (int digits = 15; digits <= 17 && !isnan(value); digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if (strtod(text, NULL) == value)
			break;
	}
	sm_buf_puts(out, text);
}

bool sm_number_range(const char **text, int32_t *first, int32_t *last)
{
	char *end = (char *)*text;
	unsigned long from = isdigit((uint8_t)*end) ? strtoul(end, &end, 10) : UINT32_MAX;
	unsigned long to = *end != '-' ? from : isdigit((uint8_t)end[1]) ? strtoul(end + 1, &end, 10) : UINT32_MAX;

	*text = end;
	*first = (int32_t)from;
	*last = (int32_t)to;
	return from <= to && to <= INT32_MAX;
}
