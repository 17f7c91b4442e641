/*
 * Completes a stack that was cut inside the C library's start-up code, from an earlier stack of its process.
 *
 * In general two stacks with the same inner frames may have different callers. But the code that calls main() or a
 * thread's function is entered in one way only, so whatever was once seen above it is always there.
 */
#pragma once

#include "base/hash.h"
#include "base/lock.h"
#include "base/vec.h"
#include "unwind/unwinder.h"

/** Newest first. */
struct sm_entry_frames {
	size_t count;
	struct sm_unwound_frame frames[2];
};

/** Any thread may use it. A zeroed one is ready. */
struct sm_entries {
	pthread_mutex_t lock;
	struct sm_map known; /* by process and return address in start-up code: a place in `callers`, from 1 */
	SM_VEC(struct sm_entry_frames) callers;
};

/** Learns from a whole stack. Makes a cut one whole if it can, and then gives the frames to add in *@outer. */
struct sm_error *sm_entries_complete(struct sm_entries *entries, const struct sm_space *space, int32_t pid,
				     struct sm_unwound *unwound, struct sm_entry_frames *outer);

void sm_entries_clear(struct sm_entries *entries);
