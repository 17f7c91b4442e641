/* Where the user can get the symbols that a binary was stripped of. */
#pragma once

#include "base/buf.h"

/** Appends a sentence with the step that gives names to the binary at @path, whose build id is the text @build. */
void sm_advise_on_symbols(struct sm_buf *out, const char *path, const char *build);

/** Whether @path is where a distribution puts binaries, which users do not build. */
bool sm_is_system_binary(const char *path);
