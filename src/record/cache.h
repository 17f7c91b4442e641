/* Filling a build-id cache of perf's layout. What is added is private to its owner, and appears whole or not at all. */
#pragma once

#include "base/build_id.h"
#include "base/error.h"

/** Only what a report could not find now; all that a later one may need; or all that another machine does. */
enum sm_keeping { SM_KEEP_DELETED, SM_KEEP_CACHED, SM_KEEP_BUNDLED };

struct sm_cache_source {
	int fd; /* or -1, for `bytes` */
	const void *bytes;
	size_t size;
	bool may_link; /* the file will not be written to, so a hard link will do */
};

/** @kind is "elf", "debug", "vdso", "kallsyms", "image" for what was loaded of a binary, or the name of a JIT's file.
 */
bool sm_cache_has(const char *cache, const struct sm_build_id *id, const char *kind);

/** Adds a file unless it is there. @path is the one that was recorded. */
struct sm_error *sm_cache_store(const char *cache, const char *path, const struct sm_build_id *id, const char *kind,
				const struct sm_cache_source *source);

/** Adds or replaces a file at the top of the folder. */
struct sm_error *sm_cache_store_plain(const char *cache, const char *name, const struct sm_cache_source *source);
