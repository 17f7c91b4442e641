/* What kallsyms and perf maps share: lines that start with hexadecimal numbers, read in place. */
#pragma once

#include "base/buf.h"

/** The first line, after any byte order mark. If lines end in CR alone, it makes those LF. */
char *sm_listing_start(struct sm_buf *text);

/** Ends the line at *@at with a NUL after its last word, and steps to the next. NULL after the last. */
char *sm_listing_line(const struct sm_buf *text, char **at, size_t *length);

/** Reads a number, with or without "0x", and the blanks around it. False if there is none, or no blank follows. */
bool sm_listing_hex(char **at, uint64_t *value);
