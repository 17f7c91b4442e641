/* Walks the user stack that a sample copied. Any machine can do so for x86 and for arm64. One per thread. */
#pragma once

#include "perfdata/record.h"
#include "process/space.h"
#include "unwind/end.h"
#include "unwind/known.h"

struct sm_unwinder;

struct sm_unwind_start {
	const struct sm_space *space;
	const struct sm_perf_sample *sample;
	uint64_t register_mask;
	uint32_t copy_size; /* that the kernel was asked for */
	uint64_t time;	    /* of the sample, which tells what generated code was there */
	struct sm_words
		chain; /* optional: the user part of the kernel's call chain, to go on with where the copy ends */
};

struct sm_unwound {
	const struct sm_unwound_frame *frames; /* newest first; valid until the next call */
	size_t count;
	enum sm_unwind_end end;
};

/** @arch is as uname gives it, or NULL. @known must outlive the unwinder. */
struct sm_error *sm_unwinder_new(const char *arch, uint64_t register_mask, struct sm_known_rules *known,
				 struct sm_unwinder **out);

struct sm_error *sm_unwind(struct sm_unwinder *unwinder, const struct sm_unwind_start *start,
			   struct sm_unwound *unwound);

/**
 * Following frame pointers skips the caller of a function that still has its return address in the link register.
 * If the function at @address is such a one, *@caller is that return address; else 0.
 */
struct sm_error *sm_unwind_leaf_caller(struct sm_unwinder *unwinder, const struct sm_unwind_start *start,
				       uint64_t address, uint64_t *caller);

void sm_unwinder_free(struct sm_unwinder *unwinder);
