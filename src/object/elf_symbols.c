#include "object/elf_symbols.h"

struct sm_error *sm_elf_symtab_open(const struct sm_elf *elf, const struct sm_section *section,
				    struct sm_elf_symtab *symtab)
{
	const struct sm_section *strings =
		section->header.sh_link < elf->sections.count ? &elf->sections.items[section->header.sh_link] : NULL;
	const uint8_t *text = strings ? sm_elf_section_bytes(elf, strings) : NULL;
	Elf_Data *data = elf_getdata(section->handle, NULL);

	if (!data || !data->d_buf || data->d_type != ELF_T_SYM || !text || !strings->header.sh_size ||
	    strings->header.sh_type != SHT_STRTAB || text[strings->header.sh_size - 1])
		return sm_error_new(SM_ERROR_FORMAT, "%s: its symbol table at byte %llu is unreadable", elf->path,
				    (unsigned long long)section->header.sh_offset);
	*symtab = (struct sm_elf_symtab){ .data = data,
					  .count = data->d_size / gelf_fsize(elf->handle, ELF_T_SYM, 1, EV_CURRENT),
					  .strings = (const char *)text,
					  .strings_size = strings->header.sh_size };
	return NULL;
}

static bool can_name_code(const GElf_Sym *symbol, const struct sm_section *section, const char *name)
{
	unsigned visibility = GELF_ST_VISIBILITY(symbol->st_other);

	if (!(section->header.sh_flags & SHF_ALLOC))
		return false;
	switch (GELF_ST_TYPE(symbol->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
	case STT_OBJECT:
		return true;
	case STT_NOTYPE:
		/* Labels in assembly, but not the "$x" and "$d" with which Arm and RISC-V mark code and data. */
		return visibility != STV_HIDDEN && visibility != STV_INTERNAL && name[0] != '$' &&
		       (section->header.sh_flags & SHF_EXECINSTR);
	default:
		return false;
	}
}

static enum sm_binding binding_of(const GElf_Sym *symbol)
{
	unsigned binding = GELF_ST_BIND(symbol->st_info);

	return binding == STB_GLOBAL ? SM_BINDING_GLOBAL : binding == STB_WEAK ? SM_BINDING_WEAK : SM_BINDING_LOCAL;
}

static struct sm_error *add_symbol(const struct sm_elf *elf, const GElf_Sym *entry, const char *name,
				   struct sm_symbols *symbols)
{
	if (!entry->st_shndx || entry->st_shndx >= SM_MIN(elf->sections.count, SHN_LORESERVE))
		return NULL;

	const struct sm_section *section = &elf->sections.items[entry->st_shndx];
	struct sm_symbol symbol = { name, entry->st_value, entry->st_size };
	if (!can_name_code(entry, section, name))
		return NULL;
	if (elf->header.e_type == ET_REL)
		symbol.start += section->header.sh_addr;
	if (elf->header.e_machine == EM_ARM && GELF_ST_TYPE(entry->st_info) == STT_FUNC)
		symbol.start &= ~1ULL; /* the bit says that the code is Thumb */
	if (symbol.size)
		return sm_symbols_add(symbols, symbol, binding_of(entry));

	uint64_t into = symbol.start - section->header.sh_addr;
	symbol.size = into < section->header.sh_size ? section->header.sh_size - into : 0;
	return sm_symbols_add(symbols, symbol, binding_of(entry) | SM_SYMBOL_OPEN_ENDED);
}

struct sm_error *sm_elf_add_symbols(const struct sm_elf *elf, uint32_t section_type, struct sm_symbols *symbols)
{
	const struct sm_section *section = sm_elf_section_of_type(elf, section_type);
	struct sm_elf_symtab symtab = { 0 };

	if (!section)
		return NULL;
	SM_TRY(sm_elf_symtab_open(elf, section, &symtab));
	SM_TRY(sm_symbols_reserve(symbols, symtab.count));
	SM_TRY(sm_vec_push(&symbols->unsearched,
			   (struct sm_mapped){ (const uint8_t *)symtab.strings, symtab.strings_size }));
	for (size_t i = 0; i < symtab.count; i++) {
		GElf_Sym entry;

		if (!gelf_getsym(symtab.data, (int)i, &entry) || entry.st_name >= symtab.strings_size)
			return sm_error_new(SM_ERROR_FORMAT, "%s: its symbol %zu has no valid name", elf->path, i);
		if (entry.st_name)
			SM_TRY(add_symbol(elf, &entry, symtab.strings + entry.st_name, symbols));
	}

	const uint8_t *bytes = sm_elf_section_bytes(elf, section);
	if (bytes)
		sm_mapped_release(bytes, bytes + section->header.sh_size);
	return NULL;
}
