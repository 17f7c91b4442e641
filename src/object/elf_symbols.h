/* The symbols of an ELF file. Names point into the file. */
#pragma once

#include "object/elf_file.h"
#include "object/symbols.h"

/** One symbol section with its strings, checked so that every offset below `strings_size` is a string. */
struct sm_elf_symtab {
	Elf_Data *data;
	size_t count;
	const char *strings;
	size_t strings_size;
};

struct sm_error *sm_elf_symtab_open(const struct sm_elf *elf, const struct sm_section *section,
				    struct sm_elf_symtab *symtab);

/** Adds the symbols of the file's SHT_SYMTAB or SHT_DYNSYM section, if it has one. */
struct sm_error *sm_elf_add_symbols(const struct sm_elf *elf, uint32_t section_type, struct sm_symbols *symbols);

/** Whether @address lies in a procedure linkage table. */
bool sm_elf_is_plt(const struct sm_elf *elf, uint64_t address);

/** Adds "name@plt" for each stub. @functions names the targets that are chosen at load time. */
struct sm_error *sm_elf_add_plt(const struct sm_elf *elf, struct sm_symbols *functions, struct sm_symbols *stubs);
