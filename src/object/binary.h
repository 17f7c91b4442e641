/* A program or library together with its debug files. One thread at a time. */
#pragma once

#include "object/elf_symbols.h"
#include "object/go/table.h"
#include "object/unwind_ranges.h"

/** It owns its files, which the symbolizer finds one by one. A zeroed value has none, and no symbols. */
struct sm_binary {
	struct sm_elf *code;	   /* may be NULL if there is `debug` */
	struct sm_elf *debug;	   /* a separate debug file, or NULL */
	struct sm_elf *supplement; /* of its DWARF, or NULL */
	struct sm_elf *mini;	   /* the symbols that a stripped file keeps in .gnu_debugdata, or NULL */
	struct sm_symbols symbols, stubs;
	bool has_read_stubs;
	bool is_stripped;		       /* none of its files has a whole symbol table */
	struct sm_unwind_ranges unwind_ranges; /* of `code` */
	struct sm_go_table go;		       /* opened only for want of symbols or DWARF */
};

/** Reads the symbols of its files. After an SM_ERROR_FORMAT it still has those of the undamaged tables. */
struct sm_error *sm_binary_load(struct sm_binary *binary, bool demangle);

struct sm_error *sm_binary_symbol(struct sm_binary *binary, uint64_t address, struct sm_symbol *symbol);

/** The function at @address, which is in no symbol, by its unwind range. Any thread may ask. */
bool sm_binary_unnamed_function(const struct sm_binary *binary, uint64_t address, struct sm_range *range);

void sm_binary_clear(struct sm_binary *binary);
