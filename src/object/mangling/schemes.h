/*
 * The manglings that we read ourselves, as libiberty lacks them or would exit when out of memory. Each appends the
 * readable name to @out, or returns false if @name is not of its kind.
 */
#pragma once

#include "base/buf.h"

/** A name that expands to more stays mangled. */
#define SM_MAX_DEMANGLED 32768

bool sm_demangle_d(const char *name, struct sm_buf *out);
bool sm_demangle_jvm(const char *name, struct sm_buf *out);
bool sm_demangle_ocaml(const char *name, struct sm_buf *out);

/** It takes many names of C for Ada's too. */
bool sm_demangle_gnat(const char *name, struct sm_buf *out);

static inline bool sm_is_between(char c, char low, char high)
{
	return c >= low && c <= high;
}

/** The byte that two lower-case hexadecimal digits at @at stand for, or -1. */
static inline int sm_hex_pair(const char *at)
{
	int value = 0;

	for (size_t i = 0; i < 2; i++) {
		if (!sm_is_between(at[i], '0', '9') && !sm_is_between(at[i], 'a', 'f'))
			return -1;
		value = 16 * value + (at[i] <= '9' ? at[i] - '0' : at[i] - 'a' + 10);
	}
	return value;
}
