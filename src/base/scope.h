/* Ownership by scope, and the few macros that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SM_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SM_MAX(a, b) ((a) > (b) ? (a) : (b))
/** -1, 0 or 1, for sorting. */
#define SM_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define SM_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/** The size of a buffer or table that inputs outgrow. Fuzzers' inputs are small, and should outgrow it too. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define SM_PIECE(size) ((size) / 128)
#else
#define SM_PIECE(size) (size)
#endif

/** Makes `SM_AUTO(type) *p` call type_free(p) at the end of its scope. */
#define SM_DEFINE_AUTO(type)                                 \
	static inline void type##_autofree(struct type **at) \
	{                                                    \
		type##_free(*at);                            \
	}
#define SM_AUTO(type) __attribute__((cleanup(type##_autofree))) struct type

/** Declares a struct held by value, on which type_clear(&value) runs at the end of its scope. */
#define SM_SCOPED(type) __attribute__((cleanup(type##_clear))) struct type

static inline void sm_free_first_pointer(void *at)
{
	void *pointer;

	memcpy(&pointer, at, sizeof(pointer));
	free(pointer);
}

static inline void sm_close_at(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/** For a pointer from malloc, or an SM_VEC. */
#define SM_AUTO_FREE __attribute__((cleanup(sm_free_first_pointer)))
#define SM_AUTO_CLOSE __attribute__((cleanup(sm_close_at)))

/** Moves a pointer out of its scope. */
#define SM_TAKE(pointer)                                \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})
