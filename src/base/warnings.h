/* What the user should know about a result that is still given. Each warning says what to do about it. */
#pragma once

#include "base/vec.h"

/** A zeroed list is empty. Not thread-safe. */
struct sm_warnings {
	SM_VEC(char *) texts;
};

/** Adds a sentence or two, with no final newline, unless the same text is already there. */
SM_PRINTF(2, 3) struct sm_error *sm_warn(struct sm_warnings *warnings, const char *format, ...);

void sm_warnings_clear(struct sm_warnings *warnings);
