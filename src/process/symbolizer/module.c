/* Loading a module, and naming an address in it. */
#include "process/symbolizer/module.h"

const char *sm_module_path(const struct sm_module *module)
{
	return module->id.path;
}

enum sm_module_kind sm_module_kind(const struct sm_module *module)
{
	return module->id.kind;
}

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

struct sm_error *sm_module_load(struct sm_module *module)
{
	SM_LOCK(&module->lock);

	return load(module);
}

static struct sm_error *resolve(struct sm_module *module, uint64_t address, struct sm_resolution *out)
{
	const struct sm_elf *elf = module->binary.code ?: module->binary.debug;
	struct sm_symbol symbol = { 0 };

	if (module->id.kind == SM_MODULE_JIT)
		symbol = sm_perf_map_find(&module->perf_map, address);
	else if (module->id.kind != SM_MODULE_FILE)
		SM_TRY(sm_kernel_symbol(module, address, &symbol));
	else if (elf && sm_elf_address(elf, address, &address))
		SM_TRY(sm_binary_symbol(&module->binary, address, &symbol));
	if (symbol.name) {
		out->locations[out->count++] = (struct sm_location){ .function = symbol.name };
		out->symbol_offset = address - symbol.start;
	}
	return NULL;
}

struct sm_error *sm_module_resolve(struct sm_module *module, uint64_t address, uint64_t time, struct sm_resolution *out)
{
	SM_LOCK(&module->lock);

	(void)time;
	out->count = 0;
	out->symbol_offset = out->from_time = 0;
	out->to_time = UINT64_MAX;
	module->was_asked = true;
	SM_TRY(load(module));
	return sm_module_tolerate(module, resolve(module, address, out));
}

const char *sm_module_binary(struct sm_module *module)
{
	SM_LOCK(&module->lock);

	sm_error_free(load(module));
	return module->binary.code ? module->binary.code->path : NULL;
}

const char *sm_module_debug_file(struct sm_module *module)
{
	SM_LOCK(&module->lock);

	sm_error_free(load(module));
	return module->binary.debug ? module->binary.debug->path : NULL;
}
