/* Loading a module, and naming an address in it. */
#include "base/memory.h"
#include "process/symbolizer/jit.h"
#include "process/symbolizer/kernel.h"
#include "process/symbolizer/search.h"

static struct sm_error *load(struct sm_module *module)
{
	if (module->is_loaded)
		return NULL;
	module->is_loaded = true;
	if (module->id.kind == SM_MODULE_JIT)
		return sm_jit_load(module);
	SM_TRY(sm_module_find_files(module));
	SM_TRY(sm_module_tolerate(module, sm_binary_load(&module->binary, module->symbolizer->opts.demangle)));
	return module->id.kind == SM_MODULE_FILE ? NULL : sm_kernel_load(module);
}

/* The address that the module's symbols and DWARF have for one of the recording. */
static bool address_in_binary(const struct sm_module *module, uint64_t address, uint64_t *linked)
{
	const struct sm_elf *elf = module->binary.code ?: module->binary.debug;

	*linked = address - module->binary_shift;
	return elf && (module->id.kind != SM_MODULE_FILE || sm_elf_address(elf, address, linked));
}

/* The symbol's start is in the module's addresses too. */
static struct sm_error *find_symbol(struct sm_module *module, uint64_t address, struct sm_symbol *symbol)
{
	uint64_t linked;

	if (module->id.kind == SM_MODULE_JIT) {
		*symbol = sm_perf_map_find(&module->perf_map, address);
	} else if (module->id.kind != SM_MODULE_FILE) {
		SM_TRY(sm_kernel_symbol(module, address, symbol));
	} else if (address_in_binary(module, address, &linked)) {
		SM_TRY(sm_binary_symbol(&module->binary, linked, symbol));
		symbol->start += address - linked;
	}
	return NULL;
}

static struct sm_error *open_dwarf(struct sm_module *module)
{
	const struct sm_symbolizer_opts *opts = &module->symbolizer->opts;
	struct sm_binary *binary = &module->binary;
	struct sm_elf *elf = binary->debug && sm_elf_has_dwarf(binary->debug) ? binary->debug : binary->code;

	module->has_tried_dwarf = true;
	/* The DWARF of a kernel module would need relocating. */
	if (!(opts->inlines || opts->lines) || !elf || !sm_elf_has_dwarf(elf) || elf->header.e_type == ET_REL)
		return NULL;
	SM_TRY(sm_module_find_supplement(module, elf));
	return sm_dwarf_open(elf, binary->supplement,
			     (struct sm_dwarf_opts){ opts->inlines, opts->lines, opts->demangle }, &module->dwarf);
}

static struct sm_error *locate(struct sm_module *module, uint64_t address, struct sm_resolution *out)
{
	const struct sm_elf *code = module->binary.code;
	uint64_t linked;

	if (!address_in_binary(module, address, &linked))
		return NULL;
	if (!module->has_tried_dwarf)
		SM_TRY(open_dwarf(module));
	/* No unit describes a stub, and finding that out would read them all. */
	if (!module->dwarf || (code && sm_elf_is_plt(code, linked)))
		return NULL;
	return sm_dwarf_locate(module->dwarf, linked, out->locations, &out->count);
}

static bool has_only_symbols(const struct sm_module *module)
{
	if (module->id.kind == SM_MODULE_JIT)
		return !module->jitdump.codes.count;
	return module->id.kind == SM_MODULE_FILE && !module->dwarf &&
	       (module->has_tried_dwarf || (!module->binary.code && !module->binary.debug));
}

static const struct sm_ranges *ranges_of(const struct sm_module *module)
{
	return module->id.kind == SM_MODULE_JIT ? &module->perf_map.ranges : &module->binary.symbols.ranges;
}

bool sm_module_place(const struct sm_module *module, uint64_t address, struct sm_symbol_place *place)
{
	enum { FEW_OVERLAPS = 8 };
	const struct sm_range *range;
	uint64_t linked = address;

	*place = (struct sm_symbol_place){ atomic_load_explicit(&module->notes, memory_order_acquire) };
	if (!place->note)
		return false;
	if (module->id.kind == SM_MODULE_JIT) {
		if (!sm_perf_map_range(&module->perf_map, address, FEW_OVERLAPS, &range))
			return false;
	} else if (address_in_binary(module, address, &linked)) {
		range = sm_ranges_find(ranges_of(module), linked);
	} else {
		return true;
	}
	if (range)
		*place = (struct sm_symbol_place){ place->note + 1 + (range - ranges_of(module)->list.items), true,
						   (uint32_t)(linked - range->start) };
	return range || !module->binary.code || !sm_elf_is_plt(module->binary.code, linked);
}

struct sm_error *sm_module_resolve(struct sm_module *module, uint64_t address, uint64_t time, struct sm_resolution *out)
{
	SM_LOCK(&module->lock);
	struct sm_symbol symbol = { 0 };

	out->count = 0;
	out->symbol_offset = out->from_time = 0;
	out->to_time = UINT64_MAX;
	module->was_asked = true;
	SM_TRY(load(module));
	if (module->id.kind == SM_MODULE_JIT)
		SM_TRY(sm_jit_symbol(module, address, time, &symbol, out));
	if (!symbol.name)
		SM_TRY(sm_module_tolerate(module, find_symbol(module, address, &symbol)));
	SM_TRY(sm_module_tolerate(module, locate(module, address, out)));
	if (!atomic_load(&module->notes) && has_only_symbols(module)) {
		_Atomic uint32_t *notes = sm_calloc_table(ranges_of(module)->list.count + 1, sizeof(*notes));

		SM_TRY_ALLOC(notes);
		atomic_store(&module->notes, notes);
	}
	if (!out->count)
		out->locations[out->count++] = (struct sm_location){ 0 };
	if (symbol.name) {
		out->locations[0].function = symbol.name;
		out->symbol_offset = address - symbol.start;
	}
	if (!out->locations[0].function)
		out->count = 0;
	return NULL;
}

struct sm_error *sm_module_code(struct sm_module *module, uint64_t address, const char *name, struct sm_code *code)
{
	SM_LOCK(&module->lock);
	struct sm_symbol symbol = { 0 };

	*code = (struct sm_code){ 0 };
	SM_TRY(load(module));
	if (module->id.kind == SM_MODULE_JIT)
		SM_TRY(sm_jit_code(module, address, name, code));
	if (!code->name)
		SM_TRY(sm_module_tolerate(module, find_symbol(module, address, &symbol)));
	if (!symbol.name || strcmp(symbol.name, name) != 0)
		return NULL;

	const struct sm_elf *elf = module->binary.code;
	*code = (struct sm_code){ .name = symbol.name, .start = symbol.start, .size = symbol.size };
	if (address_in_binary(module, symbol.start, &code->address) && elf) {
		code->bytes = sm_elf_bytes_at(elf, code->address, code->size);
		code->machine = elf->header.e_machine;
		code->build_id = elf->build_id;
	}
	if (module->id.kind == SM_MODULE_KERNEL || module->id.kind == SM_MODULE_KERNEL_MODULE)
		SM_TRY(sm_kernel_code(module, code));
	return NULL;
}

const char *sm_module_binary(struct sm_module *module)
{
	SM_LOCK(&module->lock);

	module->failure = module->failure ?: load(module);
	return module->binary.code ? module->binary.code->path : NULL;
}

const char *sm_module_debug_file(struct sm_module *module)
{
	SM_LOCK(&module->lock);

	module->failure = module->failure ?: load(module);
	return module->binary.debug ? module->binary.debug->path : NULL;
}
