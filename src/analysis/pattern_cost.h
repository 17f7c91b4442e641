/* The C library's regular expressions have no limits of their own, and some short ones take gigabytes or hours. */
#pragma once

#include <stdbool.h>

/** Judges a POSIX extended regular expression, which need not be valid, by its shape. */
bool sm_pattern_is_affordable(const char *text);
