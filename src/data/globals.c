#include "data/globals.h"

#include "base/text.h"

const struct sm_section *sm_global_section(const struct sm_binary *binary, uint64_t address)
{
	const struct sm_elf *elf = binary->code ?: binary->debug;

	sm_vec_each (section, &elf->sections)
		if ((section->header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR | SHF_TLS)) == SHF_ALLOC &&
		    address - section->header.sh_addr < section->header.sh_size)
			return section;
	return NULL;
}

struct sm_error *sm_global_find(struct sm_binary *binary, struct sm_dwarf *dwarf, uint64_t address,
				struct sm_global_data *global)
{
	struct sm_symbol symbol = { 0 };
	const char *declared = NULL;

	if (sm_global_section(binary, address))
		SM_TRY(sm_symbols_find(&binary->symbols, address, &symbol));
	*global = (struct sm_global_data){ symbol.name, symbol.start, symbol.size };
	if (!symbol.name || !dwarf)
		return NULL;
	SM_TRY(sm_dwarf_global(dwarf, symbol.start, &declared, &global->type));
	/* A compiler numbers the static variables of functions, as in "count.3". */
	if (declared && strchr(symbol.name, '.'))
		global->name = declared;
	return NULL;
}

uint64_t sm_global_describe(const struct sm_global_data *global, uint64_t address, struct sm_buf *out)
{
	uint64_t offset = address - global->start;

	sm_buf_puts(out, global->name);
	if (!global->type || !sm_type_holds(global->type, offset))
		return 0;

	const struct sm_type *part = sm_type_part(global->type, &offset, out, NULL);
	return part->kind == SM_TYPE_STRUCT ? 0 : part->size - SM_MIN(part->size, offset);
}
