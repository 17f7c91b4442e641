/* A program or library together with its debug files. One thread at a time. */
#pragma once

#include "object/elf_symbols.h"

/** It owns its files, which the symbolizer finds one by one. A zeroed value has none, and no symbols. */
struct sm_binary {
	struct sm_elf *code;	   /* may be NULL if there is `debug` */
	struct sm_elf *debug;	   /* a separate debug file, or NULL */
	struct sm_elf *supplement; /* of its DWARF, or NULL */
	struct sm_elf *mini;	   /* the symbols that a stripped file keeps in .gnu_debugdata, or NULL */
	struct sm_symbols symbols, stubs;
	bool has_read_stubs;
};

/** Reads the symbols of its files. After an SM_ERROR_FORMAT it still has those of the undamaged tables. */
struct sm_error *sm_binary_load(struct sm_binary *binary, bool demangle);

struct sm_error *sm_binary_symbol(struct sm_binary *binary, uint64_t address, struct sm_symbol *symbol);

void sm_binary_clear(struct sm_binary *binary);
