#include "process/symbolizer/search.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

#include "base/maps.h"
#include "base/proc.h"
#include "base/text.h"
#include "object/debuginfod.h"
#include "object/mapped_path.h"

/** How sure we must be of a file when the recording has no build id or fingerprint for it. */
enum proof { BY_PATH, BY_INODE, BY_BUILD_ID };

struct search {
	struct sm_module *module;
	struct sm_symbolizer *symbolizer;
	struct sm_binary *binary;
	char path[PATH_MAX]; /* as recorded, without SM_DELETED */
	bool was_deleted;
	int32_t pids[2];	     /* that may still be alive here, as /proc shows them, or 0 */
	struct sm_build_id build_id; /* as recorded, else that of the binary once it is found */
	uint64_t fingerprint;	     /* as recorded in place of a build id, or 0 */
	bool is_trusting;	     /* takes a file of --symfs whatever its fingerprint */
	const char *link;	     /* the name in .gnu_debuglink, or NULL */
	uint32_t link_checksum;
	struct sm_buf rejection; /* about the first file that was there and would not do */
	struct sm_error *fatal;
};

/* Only the first reason is kept. */
#define REJECT(search, ...) ((search)->rejection.size ? (void)0 : sm_buf_printf(&(search)->rejection, __VA_ARGS__))

/* A recorder holds a binary for as long as it runs, during which the user may build it again. */
static struct sm_error *open_binary(struct search *search, const char *path, struct sm_elf **out)
{
	bool may_change = search->symbolizer->opts.only_finds_files && !sm_is_packaged(search->path);

	return sm_elf_open_snapshot(path, may_change ? &search->symbolizer->snapshot_bytes : NULL, out);
}

static struct sm_elf *open_candidate(struct search *search, bool is_binary, const char *format, va_list args)
{
	struct sm_elf *elf = NULL;
	char path[PATH_MAX];

	if (search->fatal || vsnprintf(path, sizeof(path), format, args) >= (int)sizeof(path))
		return NULL;

	SM_AUTO(sm_error) *error = is_binary ? open_binary(search, path, &elf) : sm_elf_open(path, &elf);
	if (!error)
		return elf;
	if (sm_file_lacked_resources(error))
		search->fatal = SM_TAKE(error);
	else if (sm_error_kind(error) == SM_ERROR_FORMAT &&
		 search->module->id.kind == SM_MODULE_FILE) /* a .ko may be compressed */
		REJECT(search,
		       "%s. The file is damaged and was not used; restore it, or give a good copy with --symfs.",
		       sm_error_message(error));
	return NULL;
}

/* Why a file is not the one that ran, as far as that can be told with no build id; or NULL. */
static const char *find_mismatch(struct search *search, const struct sm_elf *elf)
{
	const struct sm_symbolizer *symbolizer = search->symbolizer;
	struct sm_file_identity mapped = search->module->id.file;
	SM_AUTO_CLOSE int fd = -1;

	if (search->fingerprint ? search->is_trusting : symbolizer->opts.symfs != NULL)
		return NULL;
	if (search->fingerprint == SM_FINGERPRINT_MISSED)
		return "the file that ran was replaced before the recorder could read it";
	search->fatal = sm_file_optional(sm_file_open_regular(elf->path, &fd));
	if (search->fingerprint)
		return sm_fingerprint_of_fd(fd) == search->fingerprint ? NULL : "it differs from the file that ran";

	/* An unfinished recording does not name its host. */
	if (!symbolizer->opts.hostname && mapped.inode != elf->inode)
		mapped.inode = 0;
	return sm_identity_mismatch(fd, &mapped, symbolizer->other_host);
}

static bool is_recorded_without_id(struct search *search, const struct sm_elf *elf, enum proof proof)
{
	if (proof == BY_INODE ? elf->inode != search->module->id.file.inode
			      : !sm_elf_runs_on(elf, search->symbolizer->opts.arch))
		return false;

	const char *mismatch = find_mismatch(search, elf);
	if (mismatch && proof != BY_BUILD_ID)
		REJECT(search,
		       "%s was not used: %s, and the recording has no build id for it. Record again, or give the "
		       "recorded binary with --symfs.",
		       elf->path, mismatch);
	return !mismatch;
}

static bool is_recorded_binary(struct search *search, const struct sm_elf *elf, enum proof proof)
{
	char recorded[SM_BUILD_ID_TEXT], found[SM_BUILD_ID_TEXT];

	if (!search->build_id.size)
		return is_recorded_without_id(search, elf, proof);
	if (sm_build_id_equal(&search->build_id, &elf->build_id))
		return true;
	if (proof == BY_PATH)
		REJECT(search,
		       "%s was not used: its build id is %s, but the recording has %s. Record again, or give the "
		       "recorded binary with --symfs.",
		       elf->path, elf->build_id.size ? sm_build_id_text(&elf->build_id, found) : "missing",
		       sm_build_id_text(&search->build_id, recorded));
	return false;
}

/* Whether a file's content can show that it is the recorded one. */
static bool can_check(const struct search *search)
{
	return search->build_id.size || (search->fingerprint && !search->is_trusting);
}

SM_PRINTF(3, 4) static void try_binary(struct search *search, enum proof proof, const char *format, ...)
{
	va_list args;

	if (search->binary->code || (proof == BY_BUILD_ID && !can_check(search)))
		return;
	va_start(args, format);
	SM_AUTO(sm_elf) *elf = open_candidate(search, true, format, args);
	va_end(args);
	if (!elf || !is_recorded_binary(search, elf, proof))
		return;
	if (!elf->is_debug_only)
		search->binary->code = SM_TAKE(elf);
	else if (!search->binary->debug)
		search->binary->debug = SM_TAKE(elf);
}

static bool has_debug_info(const struct sm_binary *binary)
{
	return (binary->code && sm_elf_has_dwarf(binary->code)) || (binary->debug && sm_elf_has_dwarf(binary->debug));
}

static bool is_its_debug_file(const struct search *search, const struct sm_elf *elf)
{
	if (search->build_id.size && elf->build_id.size)
		return sm_build_id_equal(&search->build_id, &elf->build_id);
	return search->link && crc32_z(0, elf->content.bytes, elf->content.size) == search->link_checksum;
}

SM_PRINTF(2, 3) static void try_debug_file(struct search *search, const char *format, ...)
{
	struct sm_binary *binary = search->binary;
	va_list args;

	if (has_debug_info(binary))
		return;
	va_start(args, format);
	SM_AUTO(sm_elf) *elf = open_candidate(search, false, format, args);
	va_end(args);
	if (!elf || !(sm_elf_has_dwarf(elf) || (!binary->debug && sm_elf_section_of_type(elf, SHT_SYMTAB))))
		return;
	if (!is_its_debug_file(search, elf)) {
		if (search->link && !strcmp(sm_basename(elf->path), search->link))
			REJECT(search,
			       "%s was not used: its build id or checksum is not that of %s. Install the matching "
			       "debug file.",
			       elf->path, search->path);
	} else if (!binary->code || elf->inode != binary->code->inode ||
		   elf->content.size != binary->code->content.size) {
		sm_elf_free(binary->debug);
		binary->debug = SM_TAKE(elf);
	}
}

static void search_caches(struct search *search, bool for_debug_file)
{
	struct sm_build_id id = search->fingerprint && !for_debug_file ? sm_fingerprint_cache_id(search->fingerprint)
								       : search->build_id;
	SM_SCOPED(sm_buf) entry = { 0 };

	if (!id.size)
		return;
	sm_vec_each (cache, &search->symbolizer->caches) {
		sm_buf_truncate(&entry, 0);
		sm_build_id_cache_entry(&entry, *cache, &id);

		const char *path = sm_buf_text(&entry);
		if (for_debug_file) {
			try_debug_file(search, "%s/debug", path);
			try_debug_file(search, "%s.debug", path);
			try_debug_file(search, "%s/elf", path); /* it may have been stripped since */
		} else {
			try_binary(search, BY_BUILD_ID, "%s/elf", path);
			try_binary(search, BY_BUILD_ID, "%s/vdso", path);
			try_binary(search, BY_BUILD_ID, "%s/image", path);
			try_binary(search, BY_BUILD_ID, "%s", path);
		}
	}
}

/* A process that still runs has its files, even if they were deleted or lie in another mount namespace. */
static void search_process(struct search *search, int32_t pid)
{
	SM_SCOPED(sm_maps) maps = { 0 };

	try_binary(search, BY_INODE, "/proc/%d/root%s", pid, search->path);
	try_binary(search, BY_INODE, "/proc/%d/exe", pid);
	if (search->binary->code)
		return;
	sm_error_free(sm_maps_read(pid, &maps));
	sm_vec_each (entry, &maps.entries)
		if (!search->binary->code && sm_starts_with(entry->path, search->path))
			try_binary(search, BY_INODE, "%s", sm_maps_route_to(pid, entry).path);
}

/* The lender vouches for the file, which may have no path any more. */
static void borrow_binary(struct search *search)
{
	const struct sm_symbolizer_opts *opts = &search->symbolizer->opts;
	int fd = opts->lend_binary ? opts->lend_binary(opts->lender, &search->module->id) : -1;
	SM_AUTO(sm_elf) *elf = NULL;

	if (fd < 0)
		return;
	search->fatal = sm_file_optional(open_binary(search, sm_path_of_fd(fd).text, &elf));
	if (elf && opts->lend_binary(opts->lender, &search->module->id) == fd) /* or it has changed meanwhile */
		search->binary->code = SM_TAKE(elf);
}

static void search_program(struct search *search)
{
	const struct sm_symbolizer *symbolizer = search->symbolizer;
	const char *path = search->path, *root = symbolizer->root;
	bool is_foreign = symbolizer->other_host && symbolizer->other_kernel && !symbolizer->opts.symfs;

	borrow_binary(search);
	if (*root) {
		try_binary(search, BY_PATH, "%s/%s", root, path + (*path == '/'));
		try_binary(search, BY_PATH, "%s/%s", root, sm_basename(path));
		return;
	}
	if (!is_foreign)
		try_binary(search, BY_INODE, "%s", path);
	for (size_t i = 0; i < SM_COUNT(search->pids); i++)
		if (search->pids[i] && !search->binary->code)
			search_process(search, search->pids[i]);
	if (can_check(search) || !(is_foreign || search->was_deleted))
		try_binary(search, BY_PATH, "%s", path);
	else if (is_foreign && !access(path, R_OK))
		search->module->trouble = SM_TROUBLE_UNCHECKED;
	if (symbolizer->recording_dir)
		try_binary(search, BY_BUILD_ID, "%s/%s", symbolizer->recording_dir, sm_basename(path));
}

static void search_vdso(struct search *search)
{
	uint64_t start = search->module->id.start;
	SM_AUTO(sm_elf) *own = NULL;

	if (start && start <= UINT32_MAX) {
		search->build_id.size = 0; /* perf gives the id of the 64-bit one */
		return;
	}
	sm_error_free(sm_elf_open_vdso(&own));
	if (own && (search->build_id.size ? sm_build_id_equal(&search->build_id, &own->build_id)
					  : sm_symbolizer_is_running_kernel(search->symbolizer)))
		search->binary->code = SM_TAKE(own);
}

static void search_vmlinux(struct search *search)
{
	const char *root = search->symbolizer->root, *release = search->symbolizer->opts.kernel_release ?: "";

	try_binary(search, BY_BUILD_ID, "%s/usr/lib/debug/boot/vmlinux-%s", root, release);
	try_binary(search, BY_BUILD_ID, "%s/usr/lib/debug/lib/modules/%s/vmlinux", root, release);
	try_binary(search, BY_BUILD_ID, "%s/lib/modules/%s/build/vmlinux", root, release);
	try_binary(search, BY_BUILD_ID, "%s/boot/vmlinux-%s", root, release);
	try_binary(search, BY_BUILD_ID, "%s/vmlinux", *root ? root : ".");
}

static void search_debug_root(struct search *search, const char *root)
{
	int directory = (int)(sm_basename(search->path) - search->path);
	const char *path = search->path;
	char id[SM_BUILD_ID_TEXT];

	if (search->build_id.size) {
		sm_build_id_text(&search->build_id, id);
		try_debug_file(search, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", root, id, id + 2);
	}
	if (search->link) {
		try_debug_file(search, "%s%.*s%s", root, directory, path, search->link);
		try_debug_file(search, "%s%.*s.debug/%s", root, directory, path, search->link);
		try_debug_file(search, "%s/usr/lib/debug%.*s%s", root, directory, path, search->link);
	}
	try_debug_file(search, "%s/usr/lib/debug%s.debug", root, path);
	try_debug_file(search, "%s/usr/lib/debug%s", root, path);
}

static void search_debug_file(struct search *search)
{
	const struct sm_elf *code = search->binary->code;

	if (code) {
		search->build_id = code->build_id;
		search->link = dwelf_elf_gnu_debuglink(code->handle, &search->link_checksum);
		sm_buf_truncate(&search->rejection, 0);
	}
	search_debug_root(search, search->symbolizer->root);
	if (code && search->link)
		try_debug_file(search, "%.*s%s", (int)(sm_basename(code->path) - code->path), code->path, search->link);
	search_caches(search, true);
	for (size_t i = 0; i < SM_COUNT(search->pids); i++) {
		char root[32];

		snprintf(root, sizeof(root), "/proc/%d/root", search->pids[i]);
		if (search->pids[i])
			search_debug_root(search, root);
	}
}

static void search_servers(struct search *search)
{
	const struct sm_symbolizer_opts *opts = &search->symbolizer->opts;
	const struct sm_binary *binary = search->binary;

	/* A kernel's debug file is most of a gigabyte, and kallsyms has its names. */
	if (search->path[0] == '[' || search->module->id.kind != SM_MODULE_FILE || opts->only_finds_files)
		return;
	if (!binary->code) {
		SM_AUTO_FREE char *path = sm_debuginfod_fetch(SM_DEBUGINFOD_BINARY, &search->build_id, NULL);

		if (path)
			try_binary(search, BY_BUILD_ID, "%s", path);
		if (binary->code)
			sm_buf_truncate(&search->rejection, 0);
	}

	bool has_symbols = binary->debug || (binary->code && sm_elf_section_of_type(binary->code, SHT_SYMTAB));
	if (!has_debug_info(binary) && (opts->inlines || opts->lines || !has_symbols)) {
		SM_AUTO_FREE char *path = sm_debuginfod_fetch(SM_DEBUGINFOD_DEBUG_FILE, &search->build_id, NULL);

		if (path)
			try_debug_file(search, "%s", path);
	}
}

static void begin(struct search *search)
{
	struct sm_symbolizer *symbolizer = search->symbolizer;
	const struct sm_module *module = search->module;
	SM_LOCK(&symbolizer->lock);

	snprintf(search->path, sizeof(search->path), "%s", module->id.path);
	search->fingerprint = sm_is_fingerprint(module->id.file.generation) ? module->id.file.generation : 0;
	search->was_deleted = sm_ends_with(search->path, SM_DELETED);
	if (search->was_deleted)
		search->path[strlen(search->path) - strlen(SM_DELETED)] = 0;
	if (!*symbolizer->root && !symbolizer->other_kernel && module->id.pid > 0) {
		search->pids[0] = sm_proc_id(module->id.pid);
		search->pids[1] = module->latest_pid != module->id.pid ? sm_proc_id(module->latest_pid) : 0;
	}
}

/* The user may have the same build with more symbols than the copy that ran, and only they can know. */
static void trust_symfs(struct search *search)
{
	if (!search->fingerprint || !search->symbolizer->opts.symfs || search->binary->code)
		return;
	search->is_trusting = true;
	search_program(search);
}

static void conclude(const struct search *search)
{
	struct sm_module *module = search->module;
	const struct sm_binary *binary = search->binary;

	if (search->rejection.size && !binary->debug)
		sm_module_complain(module, "%s", sm_buf_text(&search->rejection));
	else if (search->is_trusting && (binary->code || binary->debug))
		sm_module_complain(module,
				   "%s is used as --symfs says, but does not have the recorded checksum, so its names "
				   "may be wrong.",
				   (binary->code ?: binary->debug)->path);
	else if (binary->code || binary->debug)
		module->trouble = SM_TROUBLE_NONE;
	else if (!module->trouble)
		module->trouble = SM_TROUBLE_MISSING;
}

struct sm_error *sm_module_find_files(struct sm_module *module)
{
	struct search search = { .module = module,
				 .symbolizer = module->symbolizer,
				 .binary = &module->binary,
				 .build_id = module->id.build_id };

	begin(&search);
	if (module->id.kind == SM_MODULE_KERNEL)
		search_vmlinux(&search);
	else if (!strcmp(search.path, "[vdso]"))
		search_vdso(&search);
	else if (search.path[0] != '[')
		search_program(&search);
	else if (!search.build_id.size)
		return NULL; /* such as [vsyscall], which no file holds */
	search_caches(&search, false);
	trust_symfs(&search);
	search_debug_file(&search);
	search_servers(&search);
	conclude(&search);
	sm_buf_clear(&search.rejection);
	return search.fatal;
}
