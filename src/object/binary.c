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

/* The functions after a symbol with no size may have lost theirs. */
static void end_at_next_function(struct sm_binary *binary)
{
	sm_vec_each (range, &binary->symbols.ranges.list)
		if (binary->symbols.traits.items[range->value] & SM_SYMBOL_OPEN_ENDED)
			range->size = (uint32_t)SM_MIN(range->size,
						       sm_unwind_ranges_next(&binary->unwind_ranges, range->start) -
							       range->start);
}

/* Reads what the code says of itself, where it has less than a debug file would. */
static struct sm_error *add_own_tables(struct sm_binary *binary)
{
	const struct sm_elf *code = binary->code;

	if (code->header.e_type == ET_REL)
		return NULL;
	SM_TRY(sm_unwind_ranges_open(&binary->unwind_ranges, code, binary->is_stripped));
	end_at_next_function(binary);
	if (binary->is_stripped || !(sm_elf_has_dwarf(code) || (binary->debug && sm_elf_has_dwarf(binary->debug))))
		SM_TRY(sm_go_table_open(&binary->go, code));
	return binary->is_stripped ? sm_go_add_symbols(&binary->go, &binary->symbols) : NULL;
}

struct sm_error *sm_binary_load(struct sm_binary *binary, bool demangle)
{
	struct sm_symbols *symbols = &binary->symbols;

	*symbols = sm_symbols_empty(demangle);

	struct sm_error *error = add_table(symbols, binary->debug, SHT_SYMTAB);
	if (!symbols->names.count && binary->code) {
		error = first_of(error, add_table(symbols, binary->code, SHT_SYMTAB));
		binary->is_stripped = !symbols->names.count;
		if (binary->is_stripped) {
			error = first_of(error, sm_elf_open_mini_debug_info(binary->code, &binary->mini));
			error = first_of(error, add_table(symbols, binary->mini, SHT_SYMTAB));
		}
		error = first_of(error, add_table(symbols, binary->code, SHT_DYNSYM));
	}
	if (binary->code)
		error = first_of(error, add_own_tables(binary));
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

bool sm_binary_unnamed_function(const struct sm_binary *binary, uint64_t address, struct sm_range *range)
{
	if (!sm_unwind_ranges_find(&binary->unwind_ranges, address, range))
		return false;

	/* The range of a signal trampoline starts a byte before its symbol, for unwinders that look back from it. */
	return address != range->start || range->size == 1 || !sm_ranges_find(&binary->symbols.ranges, address + 1);
}

void sm_binary_clear(struct sm_binary *binary)
{
	sm_unwind_ranges_clear(&binary->unwind_ranges);
	sm_go_table_clear(&binary->go);
	sm_symbols_clear(&binary->symbols);
	sm_symbols_clear(&binary->stubs);
	sm_elf_free(binary->mini);
	sm_elf_free(binary->supplement);
	sm_elf_free(binary->debug);
	sm_elf_free(binary->code);
	*binary = (struct sm_binary){ 0 };
}
