/* The variables of a binary, by the addresses that the linker gave them. */
#pragma once

#include "object/binary.h"
#include "object/dwarf/dwarf.h"

/** It lives as long as the binary. */
struct sm_global_data {
	const char *name; /* NULL if no variable is there */
	uint64_t start, size;
	const struct sm_type *type; /* NULL if only its symbol is known */
};

/** The loaded section that holds @address and is no code, or NULL. */
const struct sm_section *sm_global_section(const struct sm_binary *binary, uint64_t address);

/** @dwarf may be NULL. */
struct sm_error *sm_global_find(struct sm_binary *binary, struct sm_dwarf *dwarf, uint64_t address,
				struct sm_global_data *global);

/** Appends a name such as "queue.slots[].key" for the byte at @address. Returns how many from there on have it, or 0.
 */
uint64_t sm_global_describe(const struct sm_global_data *global, uint64_t address, struct sm_buf *out);
