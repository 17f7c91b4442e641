/* C++ and Rust names as perf prints them: without parameters, clone suffixes or hashes. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/** Sets *@readable to a string in @arena, or to @name itself if that is not mangled. */
struct sm_error *sm_demangle(struct sm_arena *arena, const char *name, const char **readable);
