/* Mangled names as perf prints them: without parameters (but for the JVM's), clone suffixes or hashes. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/** Sets *@readable to a string in @arena, or to @name itself if that is not mangled. */
struct sm_error *sm_demangle(struct sm_arena *arena, const char *name, const char **readable);

/** Likewise, for a program that is known to have Ada in it, as those names cannot be told from C's. */
struct sm_error *sm_demangle_ada(struct sm_arena *arena, const char *name, const char **readable);
