/* What the user should know about a result that is still given. Each warning says what to do about it. */
#pragma once

#include "base/vec.h"

/** A zeroed list is empty. Not thread-safe. */
struct sm_warnings {
	SM_VEC(char *) texts;
	uint64_t asides; /* one bit for each of the first texts */
};

/** Adds a sentence or two, with no final newline, unless the same text is already there. */
SM_PRINTF(2, 3) struct sm_error *sm_warn(struct sm_warnings *warnings, const char *format, ...);

/** Marks the latest as one that a first screen can do without. */
static inline void sm_warnings_set_aside(struct sm_warnings *warnings)
{
	warnings->asides |= warnings->texts.count <= 64 ? 1ULL << (warnings->texts.count - 1) : 0;
}

static inline bool sm_warning_is_aside(const struct sm_warnings *warnings, size_t index)
{
	return index < 64 && warnings->asides >> index & 1;
}

void sm_warnings_clear(struct sm_warnings *warnings);
