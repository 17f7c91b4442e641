#include "process/symbolizer/kernel.h"

#include <limits.h>
#include <stdio.h>

#define PAGE 4096
#define MODULE_NAME_MAX 64
/* A module's first function lies no further than this from its start. */
#define MODULE_HEAD (64 << 10)

static struct sm_error *try_listing(struct sm_symbolizer *symbolizer, const char *directory, const char *name)
{
	struct sm_kernel_listing *kernel = &symbolizer->kernel;
	char path[PATH_MAX];

	if (kernel->kallsyms.text.size || snprintf(path, sizeof(path), "%s%s", directory, name) >= (int)sizeof(path))
		return NULL;

	SM_AUTO(sm_error) *error =
		sm_kallsyms_read(path, symbolizer->opts.kallsyms, symbolizer->opts.demangle, &kernel->kallsyms);
	if (!error)
		return NULL;
	sm_kallsyms_clear(&kernel->kallsyms);
	if (sm_file_lacked_resources(error))
		return SM_TAKE(error);
	if (!kernel->error && (symbolizer->opts.kallsyms || sm_error_kind(error) != SM_ERROR_SYSTEM))
		kernel->error = SM_TAKE(error);
	return NULL;
}

static struct sm_error *try_cached_listing(struct sm_symbolizer *symbolizer, const char *cache)
{
	SM_SCOPED(sm_buf) entry = { 0 };
	struct sm_build_id id;

	{
		SM_LOCK(&symbolizer->lock);
		id = symbolizer->kernel_id;
	}
	if (!id.size)
		return NULL;
	sm_build_id_cache_entry(&entry, cache, &id);
	SM_TRY(sm_buf_check(&entry));
	SM_TRY(try_listing(symbolizer, entry.data, "/kallsyms"));
	return access(entry.data, X_OK) ? try_listing(symbolizer, entry.data, "") : NULL;
}

static bool has_kernel_modules(struct sm_symbolizer *symbolizer)
{
	SM_LOCK(&symbolizer->lock);

	sm_vec_each (module, &symbolizer->modules)
		if ((*module)->id.kind == SM_MODULE_KERNEL_MODULE)
			return true;
	return false;
}

static struct sm_error *try_running_kernel(struct sm_symbolizer *symbolizer)
{
	struct sm_kernel_listing *kernel = &symbolizer->kernel;

	if (kernel->kallsyms.text.size || !sm_symbolizer_is_running_kernel(symbolizer))
		return NULL;
	SM_TRY(try_listing(symbolizer, "/proc", "/kallsyms"));
	kernel->is_running_kernel = kernel->kallsyms.text.size;
	return NULL;
}

static struct sm_error *load_listing(struct sm_symbolizer *symbolizer)
{
	const struct sm_symbolizer_opts *opts = &symbolizer->opts;

	if (symbolizer->kernel.is_loaded)
		return NULL;
	symbolizer->kernel.is_loaded = true;
	if (opts->kallsyms)
		return try_listing(symbolizer, "", opts->kallsyms);
	if (opts->recording)
		SM_TRY(try_listing(symbolizer, opts->recording, "/kcore_dir/kallsyms"));
	if (symbolizer->bundle)
		SM_TRY(try_cached_listing(symbolizer, symbolizer->bundle));
	if (*symbolizer->root)
		SM_TRY(try_listing(symbolizer, symbolizer->root, "/proc/kallsyms"));
	/* A cached copy reads many times faster than /proc, but may be older than the modules that are loaded. */
	if (has_kernel_modules(symbolizer))
		SM_TRY(try_running_kernel(symbolizer));
	sm_vec_each (cache, &symbolizer->caches)
		SM_TRY(try_cached_listing(symbolizer, *cache));
	return try_running_kernel(symbolizer);
}

/* The kernel lies elsewhere after each boot. */
static uint64_t kernel_shift(const struct sm_module_id *id, const struct sm_symbols *symbols)
{
	uint64_t listed =
		id->anchor_symbol && id->anchor_address ? sm_symbols_address_of(symbols, id->anchor_symbol) : 0;

	return listed ? id->anchor_address - listed : 0;
}

/* From "/lib/modules/.../snd-pcm.ko.xz" or "[snd_pcm]". */
static void module_name(const char *path, char name[MODULE_NAME_MAX])
{
	const char *base = sm_basename(path) + (path[0] == '[');

	snprintf(name, MODULE_NAME_MAX, "%.*s", (int)strcspn(base, ".]"), base);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
}

static void attach_module(struct sm_module *module, const struct sm_kernel_listing *kernel)
{
	const struct sm_module_id *id = &module->id;
	char name[MODULE_NAME_MAX];

	module_name(id->path, name);
	module->binary_shift = id->start;

	struct sm_kallsyms_module *listed = sm_kallsyms_module(&kernel->kallsyms, name);
	if (!listed)
		return;
	if (kernel->is_running_kernel && id->build_id.size) {
		struct sm_build_id loaded = sm_build_id_of_kernel_module(name);

		if (loaded.size && !sm_build_id_equal(&loaded, &id->build_id))
			return;
	}
	module->listed = &listed->symbols;
	if (id->start && listed->text_start - id->start >= MODULE_HEAD)
		module->listed_shift = id->start - listed->text_start / PAGE * PAGE;
}

struct sm_error *sm_kernel_load(struct sm_module *module)
{
	struct sm_kernel_listing *kernel = &module->symbolizer->kernel;
	SM_LOCK(&kernel->lock);

	SM_TRY(load_listing(module->symbolizer));
	if (module->id.kind == SM_MODULE_KERNEL_MODULE) {
		attach_module(module, kernel);
	} else {
		module->binary_shift = kernel_shift(&module->id, &module->binary.symbols);
		module->listed = kernel->kallsyms.text.size ? &kernel->kallsyms.kernel : NULL;
		module->listed_shift = kernel_shift(&module->id, &kernel->kallsyms.kernel);
	}
	if (module->listed) {
		module->trouble = SM_TROUBLE_NONE;
	} else if (module->id.kind == SM_MODULE_KERNEL && !module->binary.symbols.names.count) {
		sm_module_complain(
			module,
			"Kernel frames have no names: %s. Give the recorded machine's /proc/kallsyms, read as "
			"root, with --kallsyms.",
			kernel->error ? sm_error_message(kernel->error)
				      : "the recording is not known to be of the kernel that runs here");
	}
	return NULL;
}

static struct sm_error *find_listed(struct sm_module *module, uint64_t address, struct sm_symbol *symbol)
{
	struct sm_kernel_listing *kernel = &module->symbolizer->kernel;
	SM_LOCK(&kernel->lock);

	if (!kernel->announced_is_finished)
		SM_TRY(sm_symbols_finish(&kernel->announced));
	kernel->announced_is_finished = true;
	SM_TRY(sm_symbols_find(&kernel->announced, address, symbol));
	if (symbol->name || !module->listed)
		return NULL;
	SM_TRY(sm_symbols_find(module->listed, address - module->listed_shift, symbol));
	symbol->start += module->listed_shift;
	if (module->id.kind != SM_MODULE_KERNEL || module->listed_shift)
		return NULL;
	/* Code that the recording has no mapping for; the list holds only if it is of the same boot. */
	for (size_t i = 0; !symbol->name && i < kernel->kallsyms.modules.count; i++)
		SM_TRY(sm_symbols_find(&kernel->kallsyms.modules.items[i].symbols, address, symbol));
	return NULL;
}

struct sm_error *sm_kernel_symbol(struct sm_module *module, uint64_t address, struct sm_symbol *symbol)
{
	SM_TRY(find_listed(module, address, symbol));
	if (symbol->name)
		return NULL;
	SM_TRY(sm_binary_symbol(&module->binary, address - module->binary_shift, symbol));
	symbol->start += module->binary_shift;
	return NULL;
}

struct sm_error *sm_kernel_code(struct sm_module *module, struct sm_code *code)
{
	const char *recording = module->symbolizer->opts.recording;
	struct sm_kernel_listing *kernel = &module->symbolizer->kernel;
	SM_SCOPED(sm_buf) path = { 0 };
	SM_LOCK(&kernel->lock);

	if (!kernel->core && recording) {
		sm_buf_printf(&path, "%s/kcore_dir/kcore", recording);
		SM_TRY(sm_buf_check(&path));
		sm_error_free(sm_elf_open(path.data, &kernel->core));
	}

	const uint8_t *bytes = kernel->core ? sm_elf_bytes_at(kernel->core, code->start, code->size) : NULL;
	if (bytes) {
		code->bytes = bytes;
		code->address = code->start;
		code->machine = kernel->core->header.e_machine;
	}
	return NULL;
}

struct sm_error *sm_symbolizer_add_kernel_symbol(struct sm_symbolizer *symbolizer, uint64_t address, uint64_t size,
						 const char *name)
{
	struct sm_kernel_listing *kernel = &symbolizer->kernel;
	SM_LOCK(&kernel->lock);
	struct sm_symbol symbol = { sm_arena_strdup(&kernel->announced.arena, name), address, size };

	SM_TRY_ALLOC(symbol.name);
	kernel->announced_is_finished = false;
	sm_map_clear(&kernel->announced.chosen);
	return sm_symbols_add(&kernel->announced, symbol, SM_BINDING_GLOBAL);
}
