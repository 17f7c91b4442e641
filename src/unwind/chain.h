/* Goes past a stack copy along the frame pointers that the kernel followed, as far as they can be trusted. */
#pragma once

#include "unwind/walk.h"

struct sm_chain {
	struct sm_rules *rules;
	struct sm_inspector *inspector;
	struct sm_words words; /* the sampled address, then the return address in each frame record */
	uint64_t sampled_fp;
	struct sm_unwound_frame *frames;
	size_t count, capacity;
	enum sm_unwind_end end;
};

/** Adds the callers of the frame at which @walk ended, and makes `end` whole if they reach the outermost. */
struct sm_error *sm_chain_follow(struct sm_chain *chain, const struct sm_walk *walk);
