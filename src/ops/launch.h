/* A command and its environment, changed so that any runtime in it writes a perf map and keeps frame pointers. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "process/runtime.h"

/** A zeroed value has changed nothing. */
struct sm_launch {
	sm_names argv, environment; /* each ends with NULL */
	bool switches_on[SM_RUNTIME_COUNT];
	struct sm_arena arena;
};

/** Borrows the strings of @argv and of this process's environment. */
struct sm_error *sm_launch_prepare(const char *const *argv, struct sm_launch *launch);

void sm_launch_clear(struct sm_launch *launch);
