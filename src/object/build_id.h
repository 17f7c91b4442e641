/* Reading build ids, and where perf's build-id cache keeps a file. */
#pragma once

#include "base/buf.h"
#include "base/build_id.h"

#define SM_BUILD_ID_TEXT (2 * SM_BUILD_ID_MAX + 1)

/**
 * What a recording needs on another machine lies beside it, in a folder of its name plus this suffix. That folder is
 * a build-id cache, and may also hold perf-PID.map and jit-PID.dump.
 */
#define SM_BUNDLE_SUFFIX ".debug"

/** Each of these gives an id of size 0 when there is none to be read. */
struct sm_build_id sm_build_id_of_bytes(const void *bytes, size_t size);
struct sm_build_id sm_build_id_of_kernel(void);
struct sm_build_id sm_build_id_of_kernel_module(const char *name);

/** Whether both are known and equal, whatever zeros pad them. */
bool sm_build_id_equal(const struct sm_build_id *a, const struct sm_build_id *b);

/** Lower-case hexadecimal, without padding. Returns @text. */
const char *sm_build_id_text(const struct sm_build_id *id, char text[SM_BUILD_ID_TEXT]);

/** Appends $PERF_BUILDID_DIR or ~/.debug; false if neither is known. */
bool sm_build_id_cache_dir(struct sm_buf *out);

/**
 * Appends "@cache/.build-id/ab/cdef...". perf makes that a link to the folder "@cache/PATH/abcdef...", which holds
 * "elf", "debug", "vdso" or "kallsyms". We also accept the folder itself there, or the binary as perf 3.x kept it.
 */
void sm_build_id_cache_entry(struct sm_buf *out, const char *cache, const struct sm_build_id *id);
