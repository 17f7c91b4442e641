/* What one machine instruction does to the flow of control, the general registers and the stack. */
#pragma once

#include "base/error.h"
#include "unwind/registers.h"

#define SM_NO_REGISTER 0xff

enum sm_flow { SM_FLOW_NEXT, SM_FLOW_CALL, SM_FLOW_JUMP, SM_FLOW_BRANCH, SM_FLOW_RETURN, SM_FLOW_TRAP };

enum sm_effect_kind {
	SM_EFFECT_SET,	 /* reg = base + offset */
	SM_EFFECT_SHIFT, /* reg = base + an amount that only a run would tell, as in aligning */
	SM_EFFECT_LOAD,	 /* reg = the word at base + offset */
	SM_EFFECT_STORE, /* the word at base + offset = reg */
};

struct sm_effect {
	uint8_t kind, reg, base; /* either register may be SM_NO_REGISTER, for a value that is not followed */
	int32_t offset;
};

/** The sum of two registers and a constant. */
struct sm_register_sum {
	bool exists;
	uint8_t base, index; /* either may be SM_NO_REGISTER; the base also SM_OWN_ADDRESS or SM_OWN_PAGE */
	int32_t scale;	     /* of the index; negative where it is subtracted */
	int32_t offset;
	bool has_factor; /* the index is also multiplied by this register: */
	uint8_t factor;
};

#define SM_SOME_NUMBER 0xfc /* as an index */
#define SM_OWN_ADDRESS 0xfe
#define SM_OWN_PAGE 0xfd /* that rounded down to 4096 bytes; `offset` then counts pages */

struct sm_operation {
	uint8_t size, flow, effect_count;
	uint8_t through; /* the register that an x86 jump takes its target from, or SM_NO_REGISTER */
	bool is_padding;
	bool is_direct;	    /* it goes to `distance` from its own start */
	bool is_linked;	    /* it jumps through a fixed slot, as to another library */
	uint32_t clobbered; /* a bit for each register that it changes in some other way */
	int32_t distance;
	struct sm_effect effects[3]; /* in order. Those of a call are undone by its return, so it has none */

	struct sm_register_sum accessed; /* the address of its operand in memory */
	uint8_t accessed_size;		 /* in bytes; 0 if unknown */
	uint8_t summed_into;		 /* the register that gets `sum`, where `effects` cannot say as much */
	bool adds_loaded;		 /* to that register, in place of a `sum` */
	struct sm_register_sum sum;
};

static inline void sm_operation_add(struct sm_operation *instruction, enum sm_effect_kind kind, unsigned reg,
				    unsigned base, int64_t offset)
{
	instruction->effects[instruction->effect_count++] =
		(struct sm_effect){ (uint8_t)kind, (uint8_t)reg, (uint8_t)base, (int32_t)offset };
}

struct sm_x86_decoder;

struct sm_error *sm_x86_decoder_new(const struct sm_architecture *architecture, struct sm_x86_decoder **out);
void sm_x86_decoder_free(struct sm_x86_decoder *decoder);

/** What is not understood is a trap. @size is at least 1. */
struct sm_operation sm_x86_decode(struct sm_x86_decoder *decoder, const uint8_t *bytes, size_t size);
struct sm_operation sm_arm64_decode(const uint8_t *bytes, size_t size);
