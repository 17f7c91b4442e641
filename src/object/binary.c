#include "object/binary.h"

/* A table with one bad entry cannot be trusted at all. */
static struct sm_error *add_table(struct sm_symbols *symbols, const struct sm_elf *elf, uint32_t type)
{
	size_t count = symbols->names.count;
	struct sm_error *error = elf ? sm_elf_add_symbols(elf, type, symbols) : NULL;

	if (error)
		symbols->names.count = symbols->traits.count = symbols->ranges.list.count = count;
	return error;
}

static struct sm_error *first_of(struct sm_error *first, struct sm_error *second)
{
	if (!first)
		return second;
	sm_error_free(second);
	return first;
}

struct sm_error *sm_binary_load(struct sm_binary *binary, bool demangle)
{
	struct sm_symbols *symbols = &binary->symbols;

	*symbols = sm_symbols_empty(demangle);

	struct sm_error *error = add_table(symbols, binary->debug, SHT_SYMTAB);
	if (!symbols->names.count && binary->code) {
		error = first_of(error, add_table(symbols, binary->code, SHT_SYMTAB));
		if (!symbols->names.count) {
			error = first_of(error, sm_elf_open_mini_debug_info(binary->code, &binary->mini));
			error = first_of(error, add_table(symbols, binary->mini, SHT_SYMTAB));
		}
		error = first_of(error, add_table(symbols, binary->code, SHT_DYNSYM));
	}
	return first_of(sm_symbols_finish(symbols), error);
}

struct sm_error *sm_binary_symbol(struct sm_binary *binary, uint64_t address, struct sm_symbol *symbol)
{
	SM_TRY(sm_symbols_find(&binary->symbols, address, symbol));
	if (symbol->name || !binary->code || !sm_elf_is_plt(binary->code, address))
		return NULL;
	if (!binary->has_read_stubs) {
		binary->has_read_stubs = true;
		SM_TRY(sm_elf_add_plt(binary->code, &binary->symbols, &binary->stubs));
		SM_TRY(sm_symbols_finish(&binary->stubs));
	}
	return sm_symbols_find(&binary->stubs, address, symbol);
}

void sm_binary_clear(struct sm_binary *binary)
{
	sm_symbols_clear(&binary->symbols);
	sm_symbols_clear(&binary->stubs);
	sm_elf_free(binary->mini);
	sm_elf_free(binary->supplement);
	sm_elf_free(binary->debug);
	sm_elf_free(binary->code);
	*binary = (struct sm_binary){ 0 };
}
