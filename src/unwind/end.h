/* What a walk up a stack gives: frames, and a reason to end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** The address of a frame that is known to be there, but not whose it is. Nothing is ever mapped at it. */
#define SM_UNKNOWN_CODE 1

struct sm_unwound_frame {
	uint64_t address;
	bool is_return; /* and not where the thread was interrupted */
};

/** Recordings store these numbers in four bits, so new ones go last. */
enum sm_unwind_end {
	SM_UNWIND_WHOLE,
	SM_UNWIND_OUT_OF_STACK,
	SM_UNWIND_OUT_OF_LARGEST_STACK,
	SM_UNWIND_SHORT_COPY, /* the kernel copied less than it was asked to */
	SM_UNWIND_NO_STACK,   /* the kernel could copy none of it */
	SM_UNWIND_NO_RULES,   /* and reading the code gave no caller that could be confirmed */
	SM_UNWIND_UNSUPPORTED,
	SM_UNWIND_SMALL_BUFFERS, /* out of a copy that was made small to fit the recorder's buffers */
	SM_UNWIND_SKIPPED,	 /* the recorder dropped the copy, as it could not keep up */
	SM_UNWIND_NO_BINARY,
	SM_UNWIND_GENERATED,   /* code with neither rules nor a frame pointer */
	SM_UNWIND_OTHER_STACK, /* the callers are on a stack that was not copied */
	SM_UNWIND_NO_CODE,     /* an address lies in no recorded mapping */
	SM_UNWIND_END_COUNT,
};
