/* Numbers as exact text. */
#pragma once

#include "base/buf.h"

void sm_number_unsigned(struct sm_buf *out, uint64_t value);

/** Lower case, with no prefix. */
void sm_number_hex(struct sm_buf *out, uint64_t value);

/** @value / 10^@decimals, with no trailing zeros after the point. */
void sm_number_fixed(struct sm_buf *out, uint64_t value, unsigned decimals);

/** Text that reads back as exactly @value; "nan" for NaN. */
void sm_number_double(struct sm_buf *out, double value);
