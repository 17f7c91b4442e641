/* Errors of the stackmeter library. A function that can fail returns NULL on success. */
#ifndef STACKMETER_ERROR_H
#define STACKMETER_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif

#define SM_API __attribute__((visibility("default")))

struct sm_error;

enum sm_error_kind {
	SM_ERROR_MEMORY = 1,	  /**< Out of memory. */
	SM_ERROR_SYSTEM = 2,	  /**< A system call failed; see sm_error_errno(). */
	SM_ERROR_FORMAT = 3,	  /**< An input is damaged or of no known format. */
	SM_ERROR_USAGE = 4,	  /**< An argument makes no sense. */
	SM_ERROR_NOT_FOUND = 5,	  /**< No event, metric, CPU or thread of that name. */
	SM_ERROR_UNSUPPORTED = 6, /**< This machine or this build cannot do it. */
	SM_ERROR_LIMIT = 7,	  /**< An input is past a documented limit. */
};

SM_API enum sm_error_kind sm_error_kind(const struct sm_error *error);

/** The errno behind an SM_ERROR_SYSTEM, else 0. */
SM_API int sm_error_errno(const struct sm_error *error);

/** What went wrong, where, and what to do. Valid until @error is freed. */
SM_API const char *sm_error_message(const struct sm_error *error);

/** Accepts NULL. */
SM_API void sm_error_free(struct sm_error *error);

#ifdef __cplusplus
}
#endif
#endif
