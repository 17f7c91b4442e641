/*
 * How much of a stack copy to keep. The kernel copies on until it meets memory that is not mapped, and above the first
 * thread's stack lie the arguments and the environment, which may hold secrets.
 */
#pragma once

#include "perfdata/record.h"

/** How many bytes of @sample's copy are stack. This needs nothing of the process, which may be long gone. */
size_t sm_stack_copy_used(const struct sm_perf_sample *sample);

/** Quicker, for a copy that is not stored: it leaves out only what lies past the end of a thread's stack. */
size_t sm_stack_copy_of_thread(const struct sm_perf_sample *sample);

/** The same for @size bytes of a 64-bit thread's stack that were copied from @address. */
size_t sm_stack_copy_below_descriptor(const void *bytes, size_t size, uint64_t address, int32_t tid);
