/*
 * How much of a stack copy to keep. The kernel copies on until it meets memory that is not mapped, and above the first
 * thread's stack lie the arguments and the environment, which may hold secrets.
 */
#pragma once

#include "base/hash.h"
#include "base/vec.h"
#include "perfdata/record.h"

/** A process since its latest exec. */
struct sm_exec {
	uint64_t time;
	uint64_t first_sp; /* of its first sample; 0 until then */
};

/** A zeroed value is ready. */
struct sm_stack_copies {
	struct sm_map by_pid; /* places in `execs`, counted from 1 */
	SM_VEC(struct sm_exec) execs;
};

struct sm_error *sm_stack_copies_note_exec(struct sm_stack_copies *copies, const struct sm_perf_stamp *stamp);

/** How many bytes of @sample's copy are stack. This needs nothing of the process, which may be long gone. */
size_t sm_stack_copy_used(struct sm_stack_copies *copies, const struct sm_perf_sample *sample);

void sm_stack_copies_clear(struct sm_stack_copies *copies);
