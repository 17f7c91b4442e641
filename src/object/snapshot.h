/* A private copy of a binary that may be overwritten in place, which would change or kill a mapping of it. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

/**
 * Replaces *@fd by a file in memory with the same content, less the debug sections that unwinding does not read, and
 * adds its size to *@used. *@fd stays if it is not ELF, is too large, or would take *@used past a limit.
 */
struct sm_error *sm_snapshot_take(int *fd, const char *path, _Atomic uint64_t *used);
