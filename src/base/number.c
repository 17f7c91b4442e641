#include "base/number.h"

#include <math.h>
#include <stdio.h>

static inline void add_digits(struct sm_buf *out, uint64_t value, unsigned base)
{
	char digits[20];
	size_t at = sizeof(digits);

	do
		digits[--at] = "0123456789abcdef"[value % base];
	while (value /= base);
	sm_buf_add(out, digits + at, sizeof(digits) - at);
}

void sm_number_unsigned(struct sm_buf *out, uint64_t value)
{
	add_digits(out, value, 10);
}

void sm_number_hex(struct sm_buf *out, uint64_t value)
{
	add_digits(out, value, 16);
}

void sm_number_fixed(struct sm_buf *out, uint64_t value, unsigned decimals)
{
	uint64_t one = 1;

	for (; decimals && value % 10 == 0; decimals--)
		value /= 10;
	for (unsigned i = 0; i < decimals; i++)
		one *= 10;
	sm_number_unsigned(out, value / one);
	if (decimals)
		sm_buf_printf(out, ".%0*llu", (int)decimals, (unsigned long long)(value % one));
}

void sm_number_double(struct sm_buf *out, double value)
{
	char text[32] = "nan";

	if (value >= 0 && value < 0x1p53 && value == floor(value)) {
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
