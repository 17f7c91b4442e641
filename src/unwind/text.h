/* Machine code to read, and the reading of single instructions from it. */
#pragma once

#include "unwind/instruction.h"

/** The code around one address. All addresses are those at run time. A zeroed value holds none. */
struct sm_text {
	const uint8_t *bytes;
	uint64_t start, size;
	uint64_t function, function_end; /* of the symbol at that address, or 0 */
	uint64_t entry;			 /* where the kernel would start this binary, or 0 */
	bool is_plt;
};

static inline bool sm_text_holds(const struct sm_text *text, uint64_t address)
{
	return address - text->start < text->size;
}

/** One per thread. It remembers instructions by where their bytes are, so those must stay. */
struct sm_decoder;

struct sm_error *sm_decoder_new(const struct sm_architecture *architecture, struct sm_decoder **out);

/** Valid until the next call. Outside of @text it is a trap. */
const struct sm_operation *sm_decode(struct sm_decoder *decoder, const struct sm_text *text, uint64_t address);

/** Whether a call ends at @address. *@target is where it goes, or 0 if that is not fixed. */
bool sm_decode_call_before(struct sm_decoder *decoder, const struct sm_text *text, uint64_t address, uint64_t *target);

void sm_decoder_free(struct sm_decoder *decoder);
