/* Counts the stacks that were cut short, and tells the user why and what helps. */
#pragma once

#include "base/hash.h"
#include "process/symbolizer.h"
#include "unwind/end.h"

/** How the unwinding of one stack ended. */
struct sm_cut {
	enum sm_unwind_end end;
	const struct sm_module *module; /* of its outermost frame, if it is cut; may be NULL */
};

/** A zeroed value is empty. */
struct sm_cuts {
	uint64_t stacks[SM_UNWIND_END_COUNT];
	struct sm_map by_module[SM_UNWIND_END_COUNT];
};

static inline struct sm_error *sm_cuts_add(struct sm_cuts *cuts, struct sm_cut cut)
{
	uint64_t *count;

	cuts->stacks[cut.end]++;
	if (cut.module) {
		SM_TRY(sm_map_slot(&cuts->by_module[cut.end], (uintptr_t)cut.module, &count));
		++*count;
	}
	return NULL;
}

struct sm_error *sm_cuts_merge(struct sm_cuts *cuts, const struct sm_cuts *more);
struct sm_error *sm_cuts_warn(const struct sm_cuts *cuts, struct sm_warnings *warnings);
void sm_cuts_clear(struct sm_cuts *cuts);
