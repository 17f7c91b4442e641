/* What the path of a mapping says about it. */
#pragma once

#include "base/file.h"
#include "base/text.h"

#define SM_DELETED " (deleted)"

/** It may hold a binary, or generated code. */
static inline bool sm_is_memory_file(const char *path)
{
	return sm_starts_with(path, "/memfd:");
}

static inline bool sm_is_anonymous(const char *path)
{
	static const char *const starts[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
					      "[heap]", "[stack",    "[anon" };

	for (size_t i = 0; i < SM_COUNT(starts); i++)
		if (sm_starts_with(path, starts[i]))
			return true;
	return !*path;
}

static inline bool sm_is_jitdump(const char *path)
{
	return sm_starts_with(sm_basename(path), "jit-") &&
	       (sm_ends_with(path, ".dump") || sm_ends_with(path, ".dump" SM_DELETED));
}

/** Package managers replace their files, where a user's `cp` writes into the one that is there. */
static inline bool sm_is_packaged(const char *path)
{
	return sm_starts_with(path, "/usr/lib") || sm_starts_with(path, "/usr/bin/") || sm_starts_with(path, "/lib/");
}
