/* The library's messages name the command's flags. A caller of the API gets the names of its own options instead. */
#pragma once

#include "base/buf.h"
#include "base/warnings.h"

void sm_api_reword(struct sm_buf *out, const char *message);

/** Consumes @error. NULL stays NULL. */
struct sm_error *sm_api_error(struct sm_error *error);

/** For a public function's calls into the library. */
#define SM_API_TRY(call) SM_TRY(sm_api_error(call))

/** Adds those of @warnings that @reworded lacks. */
struct sm_error *sm_api_warnings(const struct sm_warnings *warnings, struct sm_warnings *reworded);

/** NULL past the last. */
static inline const char *sm_api_warning(const struct sm_warnings *warnings, size_t index)
{
	return index < warnings->texts.count ? warnings->texts.items[index] : NULL;
}
