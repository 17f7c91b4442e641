/* A program or library together with its debug files. One thread at a time. */
#pragma once

#include "object/elf_symbols.h"

/** Set the files, which it then owns, and load. A zeroed value has no symbols. */
struct sm_binary {
	struct sm_elf *code;	   /* may be NULL if there is `debug` */
	struct sm_elf *debug;	   /* a separate debug file, or NULL */
	struct sm_elf *supplement; /* of its DWARF, or NULL */
	struct sm_elf *mini;
	struct sm_symbols symbols, stubs;
	bool has_read_stubs;
};

/** After an SM_ERROR_FORMAT, the binary still has the symbols of its sound tables. */
struct sm_error *sm_binary_load(struct sm_binary *binary, bool demangle);

struct sm_error *sm_binary_symbol(struct sm_binary *binary, uint64_t address, struct sm_symbol *symbol);

void sm_binary_clear(struct sm_binary *binary);
