/* Where variables lie: globals by their addresses, and a function's own in its registers and its frame. */
#pragma once

#include "object/dwarf/types.h"

enum sm_local_place {
	SM_IN_REGISTER, /* its value is `reg` plus `offset` */
	SM_AT_REGISTER, /* it lies there */
	SM_AT_CFA,	/* it lies at `offset` from the frame's canonical address */
};

/** Where a variable, or its bytes from `part` on, are while the code from `start` up to `end` runs. */
struct sm_local {
	uint64_t start, end;
	const char *name; /* or NULL */
	const struct sm_type *type;
	uint64_t part;
	enum sm_local_place place;
	unsigned reg;
	int64_t offset;
};
typedef SM_VEC(struct sm_local) sm_locals;

struct sm_global {
	uint64_t address;
	Dwarf_Die die;
	const char *function, *name; /* of a static variable in one; the second is made on demand */
};

/** A zeroed value is empty. */
struct sm_variables {
	struct sm_types types;
	SM_VEC(struct sm_global) globals; /* by address */
	bool has_globals;
};

/** The variable that starts at @address. The first call reads all units. *@type is NULL if there is none. *@name is
 * "function::variable" for a static one in a function, and else NULL. */
struct sm_error *sm_variables_global(struct sm_variables *variables, struct sm_debug_sections *sections,
				     uint64_t address, const char **name, const struct sm_type **type);

/** Appends those of @function, and of all that was inlined into it. */
struct sm_error *sm_variables_locals(struct sm_variables *variables, Dwarf_Die *function, sm_locals *locals);

void sm_variables_clear(struct sm_variables *variables);
