/* Files from the servers that the user names in DEBUGINFOD_URLS. Without that variable, nothing is contacted. */
#pragma once

#include "base/build_id.h"

/** Each gives the path of a cached copy, which the caller frees, or NULL. */
char *sm_debuginfod_binary(const struct sm_build_id *id);
char *sm_debuginfod_debug_file(const struct sm_build_id *id);
char *sm_debuginfod_source(const struct sm_build_id *id, const char *path);
