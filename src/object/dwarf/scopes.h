/* Which function of a unit holds an address, and which of its inlined calls. */
#pragma once

#include "object/dwarf/units.h"

/** A function or an inlined call. */
struct sm_dwarf_scope {
	Dwarf_Die die;
	uint32_t parent;	 /* SM_NONE for a function */
	const char *name;	 /* NULL until it is asked for */
	struct sm_ranges *calls; /* a function's, at all depths; NULL until they are asked for */
};

/** Those that were read so far. */
typedef SM_VEC(struct sm_dwarf_scope) sm_dwarf_scopes;

/** The place in @scopes of the innermost one at @address, or SM_NONE. */
struct sm_error *sm_dwarf_find_scope(sm_dwarf_scopes *scopes, struct sm_dwarf_units *units, struct sm_dwarf_unit *unit,
				     uint64_t address, uint32_t *scope);

void sm_dwarf_scopes_clear(sm_dwarf_scopes *scopes);
