/* The registers of the architectures that can be unwound, by their DWARF numbers. */
#pragma once

#include "perfdata/record.h"

#define SM_REGISTER_COUNT 33

struct sm_architecture {
	unsigned word; /* in bytes */
	unsigned sp, fp, pc;
	unsigned link;		  /* the register that holds a return address; `pc` if there is none, as on x86 */
	uint64_t preserved;	  /* a bit for each register that a call leaves as it was */
	const int8_t *of_sampled; /* the DWARF number of each of perf's registers, or -1 */
	unsigned sampled_count;
};

struct sm_registers {
	uint64_t known; /* a bit for each */
	uint64_t values[SM_REGISTER_COUNT];
};

/** By uname's name; without one, by the registers that were asked for. NULL for any other architecture. */
const struct sm_architecture *sm_architecture_find(const char *name, uint64_t register_mask);

/** That of the 32-bit processes on a machine, or NULL. */
const struct sm_architecture *sm_architecture_find_32(const char *name, uint64_t register_mask);

static inline bool sm_architecture_has_link_register(const struct sm_architecture *architecture)
{
	return architecture->link != architecture->pc;
}

void sm_registers_of_sample(const struct sm_architecture *architecture, const struct sm_perf_sample *sample,
			    uint64_t register_mask, struct sm_registers *registers);

static inline bool sm_register_is_known(const struct sm_registers *registers, uint64_t number)
{
	return number < SM_REGISTER_COUNT && registers->known >> number & 1;
}

static inline void sm_register_set(struct sm_registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= 1ULL << number;
}

/** The part of a thread's stack that a sample copied. */
struct sm_stack_copy {
	uint64_t start;
	struct sm_cursor bytes;
	unsigned word; /* in bytes */
};

static inline bool sm_stack_copy_read(const struct sm_stack_copy *stack, uint64_t address, uint64_t *value)
{
	size_t size = sm_cursor_left(&stack->bytes);

	if (size < stack->word || address - stack->start > size - stack->word)
		return false;

	const uint8_t *at = stack->bytes.at + (address - stack->start);
	*value = stack->word == 4 ? le32toh(sm_load32(at)) : sm_word(&(struct sm_words){ at, 1, stack->bytes.swap }, 0);
	return true;
}
