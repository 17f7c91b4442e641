/* Files from the servers that the user names in DEBUGINFOD_URLS. Without that variable, nothing is contacted. */
#pragma once

#include "base/build_id.h"

enum sm_debuginfod_kind { SM_DEBUGINFOD_BINARY, SM_DEBUGINFOD_DEBUG_FILE, SM_DEBUGINFOD_SOURCE };

/** The path of a cached copy, which the caller frees, or NULL. @source is a source file's path, else NULL. */
char *sm_debuginfod_fetch(enum sm_debuginfod_kind kind, const struct sm_build_id *id, const char *source);
