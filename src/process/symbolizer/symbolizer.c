/* The list of modules, and where their files may be. */
#include <errno.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "process/symbolizer/module.h"

static bool differs(const char *recorded, const char *here)
{
	return recorded && *recorded && strcmp(recorded, here) != 0;
}

static struct sm_error *add_cache(struct sm_symbolizer *symbolizer, const char *directory)
{
	SM_TRY_ALLOC(directory);
	return sm_vec_push(&symbolizer->caches, directory);
}

static struct sm_error *note_recording(struct sm_symbolizer *symbolizer, const char *path)
{
	struct sm_arena *arena = &symbolizer->arena;
	int length = (int)strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;

	const char *slash = memrchr(path, '/', (size_t)length);
	SM_TRY_ALLOC(symbolizer->recording_dir = slash ? sm_arena_copy(arena, path, (size_t)(slash - path)) : ".");
	symbolizer->bundle = sm_arena_printf(arena, "%.*s%s", length, path, SM_BUNDLE_SUFFIX);
	return add_cache(symbolizer, symbolizer->bundle);
}

static struct sm_error *list_caches(struct sm_symbolizer *symbolizer)
{
	const struct sm_symbolizer_opts *opts = &symbolizer->opts;
	SM_SCOPED(sm_buf) directory = { 0 };

	if (opts->recording && strcmp(opts->recording, "-") != 0)
		SM_TRY(note_recording(symbolizer, opts->recording));
	if (opts->build_id_dir)
		return add_cache(symbolizer, opts->build_id_dir);
	if (*symbolizer->root)
		sm_buf_printf(&directory, "%s/.debug", symbolizer->root);
	else if (!sm_build_id_cache_dir(&directory))
		return NULL;
	SM_TRY(sm_buf_check(&directory));
	return add_cache(symbolizer, sm_arena_strdup(&symbolizer->arena, directory.data));
}

static struct sm_error *check_paths(const struct sm_symbolizer_opts *opts)
{
	struct stat status;

	if (opts->kallsyms && access(opts->kallsyms, R_OK))
		return sm_error_system(errno, "--kallsyms %s", opts->kallsyms);
	if (!opts->symfs || !*opts->symfs)
		return NULL;
	if (stat(opts->symfs, &status))
		return sm_error_system(errno, "--symfs %s", opts->symfs);
	return S_ISDIR(status.st_mode) ? NULL : sm_error_system(ENOTDIR, "--symfs %s", opts->symfs);
}

struct sm_error *sm_symbolizer_new(const struct sm_symbolizer_opts *opts, struct sm_symbolizer **out)
{
	SM_AUTO(sm_symbolizer) *symbolizer = calloc(1, sizeof(*symbolizer));
	struct utsname here = { 0 };

	SM_TRY_ALLOC(symbolizer);
	pthread_mutex_init(&symbolizer->lock, NULL);
	pthread_mutex_init(&symbolizer->kernel.lock, NULL);
	symbolizer->opts = *opts;
	symbolizer->root = opts->symfs && strcmp(opts->symfs, "/") != 0 ? opts->symfs : "";
	uname(&here);
	symbolizer->other_host = differs(opts->hostname, here.nodename);
	symbolizer->other_kernel = differs(opts->kernel_release, here.release);
	SM_TRY(check_paths(opts));
	SM_TRY(list_caches(symbolizer));
	*out = SM_TAKE(symbolizer);
	return NULL;
}

/* What tells modules apart, besides their kind, path and build id. */
static uint64_t distinction(const struct sm_module_id *id)
{
	switch (id->kind) {
	case SM_MODULE_JIT:
		return (uint32_t)id->pid;
	case SM_MODULE_KERNEL:
		return id->anchor_address;
	case SM_MODULE_KERNEL_MODULE:
		return id->start;
	default:
		if (id->path && !strcmp(id->path, "[vdso]"))
			return id->start && id->start <= UINT32_MAX; /* a 32-bit process has another one */
		if (id->build_id.size)
			return 0;
		return sm_hash_pair(sm_is_fingerprint(id->file.generation) ? 0 : id->file.inode, id->file.generation);
	}
}

static struct sm_error *new_module(struct sm_symbolizer *symbolizer, const struct sm_module_id *id,
				   struct sm_module **out)
{
	struct sm_arena *arena = &symbolizer->arena;
	struct sm_module *module = sm_arena_alloc(arena, sizeof(*module));

	SM_TRY_ALLOC(module);
	module->symbolizer = symbolizer;
	module->id = *id;
	module->id.path = id->kind == SM_MODULE_JIT ? sm_arena_printf(arena, "/tmp/perf-%d.map", id->pid)
						    : sm_arena_strdup(arena, id->path ?: "");
	SM_TRY_ALLOC(module->id.path);
	if (id->anchor_symbol)
		SM_TRY_ALLOC(module->id.anchor_symbol = sm_arena_strdup(arena, id->anchor_symbol));
	if (id->kind == SM_MODULE_KERNEL && id->build_id.size)
		symbolizer->kernel_id = id->build_id;
	module->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP; /* mostly held for one lookup */
	*out = module;
	return NULL;
}

struct sm_error *sm_symbolizer_module(struct sm_symbolizer *symbolizer, const struct sm_module_id *id,
				      struct sm_module **out)
{
	SM_SCOPED(sm_buf) key = { 0 };
	uint64_t numbers[] = { id->kind, distinction(id) };

	sm_buf_add(&key, numbers, sizeof(numbers));
	if (id->kind != SM_MODULE_JIT) {
		sm_buf_add(&key, id->build_id.bytes, sizeof(id->build_id.bytes));
		sm_buf_puts(&key, id->path ?: "");
	}
	SM_TRY(sm_buf_check(&key));

	SM_LOCK(&symbolizer->lock);
	uint32_t index = sm_intern_find(&symbolizer->keys, key.data, key.size);
	if (index == SM_NONE) {
		struct sm_module *module = NULL;

		SM_TRY(sm_vec_reserve(&symbolizer->modules, symbolizer->modules.count + 1));
		SM_TRY(new_module(symbolizer, id, &module));
		SM_TRY(sm_intern(&symbolizer->keys, key.data, key.size, &index));
		symbolizer->modules.items[symbolizer->modules.count++] = module;
	}
	*out = symbolizer->modules.items[index];
	(*out)->latest_pid = id->pid;
	return NULL;
}

struct sm_module *sm_symbolizer_module_at(struct sm_symbolizer *symbolizer, size_t index)
{
	SM_LOCK(&symbolizer->lock);

	return index < symbolizer->modules.count ? symbolizer->modules.items[index] : NULL;
}

struct sm_error *sm_symbolizer_add_jitdump(struct sm_symbolizer *symbolizer, int32_t pid, const char *path)
{
	SM_LOCK(&symbolizer->lock);
	SM_SCOPED(sm_buf) key = { 0 };
	uint32_t id;

	sm_buf_add(&key, &pid, sizeof(pid));
	sm_buf_puts(&key, path);
	SM_TRY(sm_buf_check(&key));
	return sm_intern(&symbolizer->jitdumps, key.data, key.size, &id);
}

struct sm_error *sm_symbolizer_note_runtime(struct sm_symbolizer *symbolizer, int32_t pid, enum sm_runtime runtime)
{
	SM_LOCK(runtime ? &symbolizer->lock : NULL);

	if (!runtime || runtime <= sm_map_get(&symbolizer->runtimes, (uint32_t)pid, SM_RUNTIME_NONE))
		return NULL;
	return sm_map_put(&symbolizer->runtimes, (uint32_t)pid, runtime);
}

enum sm_runtime sm_symbolizer_runtime(struct sm_symbolizer *symbolizer, int32_t pid)
{
	SM_LOCK(&symbolizer->lock);

	return (enum sm_runtime)sm_map_get(&symbolizer->runtimes, (uint32_t)pid, SM_RUNTIME_NONE);
}

void sm_symbolizer_free(struct sm_symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	sm_vec_each (at, &symbolizer->modules) {
		struct sm_module *module = *at;

		free((void *)module->notes);
		sm_dwarf_free(module->dwarf);
		sm_jitdump_clear(&module->jitdump);
		sm_map_clear(&module->address_names);
		sm_arena_clear(&module->arena);
		sm_binary_clear(&module->binary);
		sm_perf_map_clear(&module->perf_map);
		free(module->warning);
		sm_error_free(module->failure);
		pthread_mutex_destroy(&module->lock);
	}
	sm_kallsyms_clear(&symbolizer->kernel.kallsyms);
	sm_symbols_clear(&symbolizer->kernel.announced);
	sm_error_free(symbolizer->kernel.error);
	sm_elf_free(symbolizer->kernel.core);
	pthread_mutex_destroy(&symbolizer->kernel.lock);
	pthread_mutex_destroy(&symbolizer->lock);
	sm_vec_clear(&symbolizer->modules);
	sm_intern_clear(&symbolizer->jitdumps);
	sm_map_clear(&symbolizer->runtimes);
	sm_vec_clear(&symbolizer->caches);
	sm_intern_clear(&symbolizer->keys);
	sm_arena_clear(&symbolizer->arena);
	free(symbolizer);
}
