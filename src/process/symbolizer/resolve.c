/* Loading a module, and naming an address in it. */
#include <inttypes.h>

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
	if (module->symbolizer->opts.only_finds_files)
		return NULL;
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

/* For an address with no symbol: names its function by where that starts, as objdump would show it. */
static struct sm_error *find_unnamed(struct sm_module *module, uint64_t address, struct sm_symbol *symbol)
{
	struct sm_range range;
	uint64_t linked, *name;

	if (module->id.kind != SM_MODULE_FILE || !address_in_binary(module, address, &linked) ||
	    !sm_binary_unnamed_function(&module->binary, linked, &range))
		return NULL;
	SM_TRY(sm_map_slot(&module->address_names, range.value, &name));
	if (!*name)
		SM_TRY_ALLOC(*name = (uintptr_t)sm_arena_printf(&module->arena, "%s+0x%" PRIx64,
								sm_basename(module->id.path), range.start));
	*symbol = (struct sm_symbol){ (const char *)(uintptr_t)*name, range.start + address - linked, range.size };
	return NULL;
}

/* With no build id, builds whose functions have the same unwind entries pass for one. */
static struct sm_error *identify_build(struct sm_module *module)
{
	const struct sm_elf *code = module->binary.code;
	const struct sm_cursor *frames = &module->binary.unwind_ranges.index.frames;
	char text[SM_BUILD_ID_TEXT];

	if (!module->build && code->build_id.size)
		module->build = sm_arena_strdup(&module->arena, sm_build_id_text(&code->build_id, text));
	else if (!module->build)
		module->build = sm_arena_printf(&module->arena, "%016" PRIx64,
						frames->at ? sm_hash_bytes(frames->at, sm_cursor_left(frames)) : 0);
	SM_TRY_ALLOC(module->build);
	return NULL;
}

static struct sm_error *resolve_unnamed(struct sm_module *module, uint64_t address, struct sm_resolution *out)
{
	struct sm_symbol symbol = { 0 };

	SM_TRY(find_unnamed(module, address, &symbol));
	out->is_by_address = symbol.name != NULL;
	out->count = out->is_by_address;
	out->locations[0].function = symbol.name;
	out->symbol_offset = symbol.name ? address - symbol.start : 0;
	if (symbol.name || module->binary.is_stripped) {
		SM_TRY(identify_build(module));
		out->build = module->build;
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
	if (!(opts->inlines || opts->lines || opts->variables) || !elf || !sm_elf_has_dwarf(elf) ||
	    elf->header.e_type == ET_REL)
		return NULL;
	SM_TRY(sm_module_find_supplement(module, elf));

	struct sm_split_places places = { module->symbolizer->root, module->id.path,
					  binary->code ? binary->code->path : NULL };
	return sm_dwarf_open(
		elf, binary->supplement,
		(struct sm_dwarf_opts){ opts->inlines, opts->lines, opts->demangle, places, opts->variables },
		&module->dwarf);
}

static bool uses_go_table(const struct sm_module *module)
{
	return module->binary.go.format && (module->symbolizer->opts.inlines || module->symbolizer->opts.lines);
}

static struct sm_error *locate(struct sm_module *module, uint64_t address, struct sm_resolution *out)
{
	const struct sm_elf *code = module->binary.code;
	uint64_t linked;

	if (!address_in_binary(module, address, &linked))
		return NULL;
	if (!module->has_tried_dwarf)
		SM_TRY(open_dwarf(module));
	if (!module->dwarf && uses_go_table(module))
		out->count = sm_go_locate(&module->binary.go, linked, module->symbolizer->opts.inlines,
					  module->symbolizer->opts.lines, out->locations);
	/* No unit describes a stub, and finding that out would read them all. */
	if (!module->dwarf || (code && sm_elf_is_plt(code, linked)))
		return NULL;
	return sm_dwarf_locate(module->dwarf, linked, out->locations, &out->count);
}

static bool has_only_symbols(const struct sm_module *module)
{
	if (module->id.kind == SM_MODULE_JIT)
		return !module->jitdump.codes.count;
	return module->id.kind == SM_MODULE_FILE && !module->dwarf && !uses_go_table(module) &&
	       (module->has_tried_dwarf || (!module->binary.code && !module->binary.debug));
}

static const struct sm_ranges *ranges_of(const struct sm_module *module)
{
	return module->id.kind == SM_MODULE_JIT ? &module->perf_map.ranges : &module->binary.symbols.ranges;
}

/* The notes of unwind ranges follow those of symbols. */
static bool place_unnamed(const struct sm_module *module, uint64_t linked, struct sm_symbol_place *place)
{
	struct sm_range range;

	if (sm_elf_is_plt(module->binary.code, linked))
		return false;
	if (sm_binary_unnamed_function(&module->binary, linked, &range))
		*place = (struct sm_symbol_place){ place->note + 1 + ranges_of(module)->list.count + range.value, true,
						   (uint32_t)(linked - range.start) };
	return true;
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
	return range || !module->binary.code || place_unnamed(module, linked, place);
}

struct sm_error *sm_module_resolve(struct sm_module *module, uint64_t address, uint64_t time, struct sm_resolution *out)
{
	SM_LOCK(&module->lock);
	struct sm_symbol symbol = { 0 };

	out->count = 0;
	out->is_by_address = false;
	out->build = NULL;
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
		size_t functions =
			ranges_of(module)->list.count + sm_unwind_ranges_count(&module->binary.unwind_ranges);
		_Atomic uint32_t *notes = sm_calloc_table(functions + 1, sizeof(*notes));

		SM_TRY_ALLOC(notes);
		atomic_store(&module->notes, notes);
	}
	if (!out->count)
		out->locations[out->count++] = (struct sm_location){ 0 };
	if (symbol.name) {
		out->locations[0].function = symbol.name;
		out->symbol_offset = address - symbol.start;
	}
	return out->locations[0].function ? NULL : resolve_unnamed(module, address, out);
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
	if (!code->name && !symbol.name)
		SM_TRY(find_unnamed(module, address, &symbol));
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

struct sm_error *sm_module_function(struct sm_module *module, uint64_t address, uint64_t time, struct sm_function *out)
{
	SM_LOCK(&module->lock);

	*out = (struct sm_function){ .to_time = UINT64_MAX };
	SM_TRY(load(module));
	if (module->symbolizer->opts.only_finds_files && module->id.kind == SM_MODULE_FILE &&
	    !module->has_late_symbols) {
		module->has_late_symbols = true;
		SM_TRY(sm_module_tolerate(module, sm_binary_load(&module->binary, false)));
	}
	if (module->id.kind == SM_MODULE_JIT)
		SM_TRY(sm_jit_function(module, address, time, out));
	return out->symbol.name ? NULL : sm_module_tolerate(module, find_symbol(module, address, &out->symbol));
}

struct sm_error *sm_module_examine(struct sm_module *module, uint64_t address, bool wants_dwarf,
				   struct sm_error *(*examine)(void *context, const struct sm_module_files *files),
				   void *context)
{
	SM_LOCK(&module->lock);
	struct sm_module_files files = { &module->binary };

	SM_TRY(load(module));
	if (!module->binary.code && !module->binary.debug)
		return NULL;
	if (wants_dwarf && !module->has_tried_dwarf)
		SM_TRY(sm_module_tolerate(module, open_dwarf(module)));
	files.dwarf = wants_dwarf ? module->dwarf : NULL;
	if (!address_in_binary(module, address, &files.address))
		files.address = 0;
	return sm_module_tolerate(module, examine(context, &files));
}

const char *sm_module_binary(struct sm_module *module)
{
	SM_LOCK(&module->lock);

	module->failure = module->failure ?: load(module);

	const struct sm_elf *code = module->binary.code;
	return !code ? NULL : *code->snapshot.text ? code->snapshot.text : code->path;
}

const char *sm_module_debug_file(struct sm_module *module)
{
	SM_LOCK(&module->lock);

	module->failure = module->failure ?: load(module);
	return module->binary.debug ? module->binary.debug->path : NULL;
}
