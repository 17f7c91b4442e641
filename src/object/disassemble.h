/* Machine code as text. */
#pragma once

#include "base/buf.h"

struct sm_disassembler;

struct sm_decoded {
	size_t size;
	uint64_t target; /* of a direct call or jump, else 0 */
};

/** *@out stays NULL for a @machine, as ELF numbers them, other than x86 and arm64. */
struct sm_error *sm_disassembler_new(uint16_t machine, struct sm_disassembler **out);

/** Appends the first instruction of @size bytes, which is at least 1; its bytes if it is not understood. */
struct sm_decoded sm_disassemble(struct sm_disassembler *disassembler, const uint8_t *bytes, size_t size,
				 uint64_t address, struct sm_buf *text);

/** The length of an x86-64 instruction with a VEX or EVEX prefix, else 0. Capstone 4 lacks much of AVX-512. */
size_t sm_x86_vector_length(const uint8_t *bytes, size_t size);

void sm_disassembler_free(struct sm_disassembler *disassembler);
SM_DEFINE_AUTO(sm_disassembler)
