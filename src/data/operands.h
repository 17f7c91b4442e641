/*
 * Works out what each instruction of a function touches. DWARF says which registers hold pointers to what, and that is
 * carried along every way through the code, through copies, sums and loads, for as long as all ways agree.
 */
#pragma once

#include "object/binary.h"
#include "object/dwarf/dwarf.h"
#include "unwind/text.h"

enum sm_referent_kind {
	SM_REFERS_TO_UNKNOWN,
	SM_REFERS_TO_FRAME,   /* `offset` from the canonical frame address */
	SM_REFERS_TO_ADDRESS, /* which is `offset`, as the linker gave it */
	SM_REFERS_TO_TYPE,    /* the byte at `offset` in one */
	SM_REFERS_TO_ANOTHER, /* the distance from one object to another, which makes of a pointer one to anything */
};

/** What a register points to. One that is no known pointer may be a number of which the same is known. */
struct sm_referent {
	enum sm_referent_kind kind;
	bool is_number;
	int64_t offset;
	uint64_t stride; /* some multiple of this is added to `offset` */
	uint32_t symbol; /* unless 0, numbers with the same one have the same multiple */
	const struct sm_type *type;
	const char *pointer; /* the variable or field that it came from, or NULL */
};

struct sm_touch {
	uint64_t address; /* of the instruction */
	uint8_t size;	  /* of the access; 0 if unknown */
	struct sm_referent referent;
};
typedef SM_VEC(struct sm_touch) sm_touches;

/** Appends one for each instruction of @function that has an operand in memory. @dwarf may be NULL. */
struct sm_error *sm_operands_find(struct sm_binary *binary, struct sm_dwarf *dwarf, const struct sm_symbol *function,
				  sm_touches *touches);
