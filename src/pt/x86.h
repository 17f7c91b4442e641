/* Finds where x86 instructions end and branch, with libipt's instruction decoder. */
#pragma once

#include "base/error.h"
#include "pt/edge.h"

#define SM_PT_BLOCK_MAX 64
#define SM_PT_BLOCK_BYTES (SM_PT_BLOCK_MAX * 15)

enum sm_pt_exit {
	SM_PT_FALLS_THROUGH, /* the block is full, or what follows cannot be read */
	SM_PT_DIRECT,	     /* the target is in the instruction */
	SM_PT_BY_OUTCOME,    /* likewise, and the trace says whether it is taken */
	SM_PT_INDIRECT,	     /* the target is in the trace */
};

/** Instructions up to the first branch. It holds no addresses, so every process that maps the code shares it. */
struct sm_pt_block {
	struct sm_pt_block *next[2]; /* not taken and taken, once they have been looked up */
	int32_t displacement;	     /* of a direct target, from the block's end */
	uint16_t size;
	uint8_t count; /* 0: there is no valid instruction */
	uint8_t exit;
	uint8_t kind; /* of the branch */
	uint8_t last_size;
	uint8_t sizes[];
};

struct sm_pt_x86;

struct sm_error *sm_pt_x86_new(struct sm_pt_x86 **out);

/** @block is zeroed, with room for SM_PT_BLOCK_MAX sizes. */
void sm_pt_x86_scan(struct sm_pt_x86 *x86, const uint8_t *code, size_t size, unsigned bits, struct sm_pt_block *block);

void sm_pt_x86_free(struct sm_pt_x86 *x86);
