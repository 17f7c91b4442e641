/* What decoding yields: a straight run of instructions, and the transfer of control that ended it. */
#pragma once

#include "base/scope.h"

enum sm_pt_kind {
	SM_PT_CONDITIONAL,
	SM_PT_JUMP,
	SM_PT_CALL,
	SM_PT_RETURN,
	/* From here on the address space may change. */
	SM_PT_FAR_CALL, /* also system calls */
	SM_PT_FAR_RETURN,
	SM_PT_FAR_JUMP,
	SM_PT_INTERRUPT, /* the instruction at `from` did not run */
	SM_PT_ABORT,	 /* likewise; a transaction is rolled back */
	SM_PT_BEGIN,	 /* tracing starts or resumes at `to` */
	/* The rest are no branches. */
	SM_PT_SYNC, /* decoding picks up at `to`, in the middle of a run */
	SM_PT_GAP,  /* what ran from here to the next edge is unknown */
};

enum sm_pt_edge_flag {
	SM_PT_IN_TRANSACTION = 1,
	SM_PT_NEW_TRANSACTION = 2, /* one began during this run */
};

enum sm_pt_gap {
	SM_PT_GAP_EXPECTED, /* the end of a window or of the buffer */
	SM_PT_GAP_OVERFLOW,
	SM_PT_GAP_LOST,
	SM_PT_GAP_DAMAGED,
	SM_PT_GAP_MISMATCH,
	SM_PT_GAP_NO_CODE,
	SM_PT_GAP_UNMAPPED,
	SM_PT_GAP_COUNT,
};

struct sm_pt_edge {
	uint64_t start;	   /* of the run */
	uint64_t from, to; /* 0 is outside the trace */
	uint64_t time;	   /* nanoseconds on the recording's clock; 0 if unknown */
	uint32_t instructions;
	uint8_t kind;
	uint8_t flags;
	union {
		uint8_t size; /* of the instruction at `from`, if it ran */
		uint8_t gap;
	};
	uint8_t bits; /* 16, 32 or 64: how the run's code is read */
};

static inline bool sm_pt_is_kernel(uint64_t address)
{
	return address >> 63;
}
