/* Errors are values. The caller owns the one it is given. */
#pragma once

#include <stackmeter/error.h>

#include "base/scope.h"

#define SM_NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

SM_NEVER_NULL SM_PRINTF(2, 3) struct sm_error *sm_error_new(enum sm_error_kind kind, const char *format, ...);

/** An SM_ERROR_SYSTEM whose message ends in ": " and the text of @errnum. */
SM_NEVER_NULL SM_PRINTF(2, 3) struct sm_error *sm_error_system(int errnum, const char *format, ...);

SM_NEVER_NULL struct sm_error *sm_error_no_memory(void);

/** Puts a place and ": " before the message of @error, which it consumes. NULL stays NULL. */
SM_PRINTF(2, 3) struct sm_error *sm_error_prefix(struct sm_error *error, const char *format, ...);

/** The same error with another message. Consumes @error. */
struct sm_error *sm_error_reword(struct sm_error *error, const char *message);

SM_DEFINE_AUTO(sm_error)

#define SM_TRY(call)                               \
	do {                                       \
		struct sm_error *tried_ = (call);  \
		if (__builtin_expect(!!tried_, 0)) \
			return tried_;             \
	} while (0)

/** Returns the out-of-memory error if @pointer, fresh from an allocator, is NULL. */
#define SM_TRY_ALLOC(pointer)                        \
	do {                                         \
		if (!(pointer))                      \
			return sm_error_no_memory(); \
	} while (0)
