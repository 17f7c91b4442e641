/* Where in the source an instruction comes from. */
#pragma once

#include "base/scope.h"

#define SM_MAX_INLINE_DEPTH 128

struct sm_location {
	const char *function; /* demangled as perf does, without parameters */
	const char *file;     /* NULL unless lines were asked for and are known */
	uint32_t line;
};
