#include "record/binaries.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "object/build_id.h"
#include "object/elf_file.h"
#include "object/mapped_path.h"
#include "record/cache.h"

enum {
	HASTY_WAIT_MS = 10,
	HASTY_FOR_NS = 250000000, /* after a mapping */
	WORTH_KALLSYMS = 50, /* kernel samples. Reading the symbols takes longer than all else in a short recording. */
};

/* Removing a file moves its ctime, and leaves its content. */
static bool is_as_read(const struct sm_recorded_binary *binary, int fd)
{
	const struct stat *then = &binary->status;
	struct stat now;

	return !fstat(fd, &now) && now.st_dev == then->st_dev && now.st_ino == then->st_ino &&
	       now.st_size == then->st_size && sm_timespec_ns(now.st_mtim) == sm_timespec_ns(then->st_mtim) &&
	       (!now.st_nlink || sm_timespec_ns(now.st_ctim) == sm_timespec_ns(then->st_ctim));
}

/* Whether the file will be found again by its path, or ran so briefly that nothing will ask for it. */
static bool can_let_go(const struct sm_binaries *binaries, const struct sm_recorded_binary *binary)
{
	if (binary->fd < 0 || binary->is_lent)
		return false;
	if (sm_is_packaged(binary->path))
		return sm_is_at_path(binary->fd, binary->path);
	return !binary->is_shared && !sm_map_get(&binaries->sampled_pids, (uint32_t)binary->pid, 0) &&
	       kill(binary->pid, 0) && errno == ESRCH;
}

static bool make_room_to_hold(struct sm_binaries *binaries)
{
	if (sm_may_hold_more(binaries->held))
		return true;
	sm_vec_each (binary, &binaries->list) {
		if (can_let_go(binaries, binary)) {
			sm_close_at(&binary->fd);
			binary->fd = -1;
			binaries->held--;
			return true;
		}
	}
	return false;
}

/* Takes over the descriptor of @file. */
static void hold(struct sm_binaries *binaries, struct sm_recorded_binary *binary, struct sm_mapped_file file)
{
	binary->is_missed = file.fd < 0;
	if (file.fd < 0 || binary->is_generated || !make_room_to_hold(binaries)) {
		sm_close_at(&file.fd);
		return;
	}
	binaries->held++;
	binary->fd = file.fd;
	binary->is_image = file.is_image;
}

/* For a mapping with no build id. Files in memory often share a name, so an id that is listed by path will not do. */
static void identify(struct sm_recorded_binary *binary, const struct sm_code_mapping *mapping,
		     struct sm_mapped_file file)
{
	bool is_in_memory = sm_is_memory_file(mapping->path);

	if (!fstat(file.fd, &binary->status)) {
		binary->id = is_in_memory ? mapping->id : sm_build_id_of_fd(file.fd);
		binary->fingerprint = binary->id.size ? 0 : sm_fingerprint_of_fd(file.fd);
	}
	binary->is_generated = is_in_memory && !binary->fingerprint;
	if (binary->is_generated || file.is_image)
		return;
	if (!is_as_read(binary, file.fd) || sm_identity_mismatch(file.fd, &mapping->file, false)) { /* meanwhile */
		binary->id = mapping->id;
		binary->fingerprint = SM_FINGERPRINT_MISSED;
		binary->status = (struct stat){ 0 };
	}
}

/* Takes over the descriptor of @file. */
static struct sm_error *add_binary(struct sm_binaries *binaries, struct sm_perf_writer *writer,
				   const struct sm_code_mapping *mapping, struct sm_mapped_file file)
{
	struct sm_recorded_binary added = { .path = sm_arena_strdup(&binaries->arena, mapping->path),
					    .id = mapping->id,
					    .pid = mapping->pid,
					    .fd = -1 };
	struct sm_error *error =
		added.path ? sm_vec_reserve(&binaries->list, binaries->list.count + 1) : sm_error_no_memory();

	if (error) {
		sm_close_at(&file.fd);
		return error;
	}
	if (!mapping->id.size)
		identify(&added, mapping, file);
	hold(binaries, &added, file);
	binaries->list.items[binaries->list.count++] = added;
	if (!added.id.size || sm_is_memory_file(added.path))
		return NULL;
	return sm_perf_writer_add_build_id(writer, added.path, &added.id, PERF_RECORD_MISC_USER);
}

static bool is_still(const struct sm_recorded_binary *known, const struct sm_code_mapping *mapping)
{
	return mapping->id.size || known->is_generated || known->is_image ||
	       (is_as_read(known, known->fd) && !sm_identity_mismatch(known->fd, &mapping->file, false));
}

/*
 * Sets *@place, which has the latest binary of that path and identity or 0, to the mapping's. With no build id the file
 * is checked each time, as it may have been overwritten. If it cannot be had, *@is_found stays false.
 */
static struct sm_error *find_binary(struct sm_binaries *binaries, struct sm_perf_writer *writer,
				    struct sm_code_mapping *mapping, uint64_t *place, bool *is_found)
{
	struct sm_recorded_binary *known = *place ? &binaries->list.items[*place - 1] : NULL;

	*is_found = known && is_still(known, mapping);
	if (*is_found && known->is_missed && mapping->id.size)
		hold(binaries, known, sm_mapped_file_open(mapping));
	if (*is_found)
		return NULL;

	struct sm_mapped_file file = sm_mapped_file_open(mapping);
	if (file.fd < 0 && !mapping->id.size && !sm_is_memory_file(mapping->path)) {
		if (file.is_replaced)
			mapping->file.generation = SM_FINGERPRINT_MISSED;
		return NULL;
	}
	*is_found = true;
	if (known && is_as_read(known, file.fd)) {
		close(file.fd);
		return NULL;
	}
	SM_TRY(add_binary(binaries, writer, mapping, file));
	*place = binaries->list.count;
	return NULL;
}

struct sm_error *sm_binaries_note(struct sm_binaries *binaries, struct sm_perf_writer *writer,
				  struct sm_code_mapping *mapping)
{
	uint64_t identity = mapping->id.size ? sm_hash_bytes(mapping->id.bytes, mapping->id.size)
					     : sm_hash_pair(mapping->file.inode, mapping->file.generation);
	uint64_t *place;
	bool is_found;
	SM_LOCK(&binaries->lock);

	binaries->noted_at = sm_monotonic_ns();
	SM_TRY(sm_jits_note(&binaries->jits, writer, mapping));
	if (mapping->path[0] != '/' || sm_is_anonymous(mapping->path) || sm_is_jitdump(mapping->path))
		return NULL;
	if (mapping->file.mapped_by) /* in a time namespace it may seem older than it can be */
		mapping->file.mapped_by = SM_MAX(mapping->file.mapped_by, binaries->began);
	SM_TRY(sm_map_slot(&binaries->known,
			   sm_hash_pair(sm_hash_bytes(mapping->path, strlen(mapping->path)), identity), &place));
	SM_TRY(find_binary(binaries, writer, mapping, place, &is_found));
	if (!is_found)
		return NULL;

	struct sm_recorded_binary *binary = &binaries->list.items[*place - 1];
	mapping->id = binary->id;
	if (binary->fingerprint)
		mapping->file.generation = binary->fingerprint;
	binary->is_wanted |= !mapping->is_old;
	binary->is_shared |= mapping->pid != binary->pid;
	if (!mapping->is_old)
		return NULL;
	return sm_vec_push(&binaries->old_uses, (struct sm_binary_use){ mapping->pid, (uint32_t)*place - 1 });
}

int sm_binaries_patience(const struct sm_binaries *binaries, int longest_ms)
{
	return !binaries->noted_at || sm_monotonic_ns() - binaries->noted_at < HASTY_FOR_NS
		       ? SM_MIN(HASTY_WAIT_MS, longest_ms)
		       : longest_ms;
}

static bool is_binary_of(const struct sm_recorded_binary *binary, const struct sm_module_id *id)
{
	if (id->build_id.size)
		return sm_build_id_equal(&binary->id, &id->build_id);
	if (sm_is_fingerprint(id->file.generation))
		return binary->fingerprint == id->file.generation && is_as_read(binary, binary->fd);
	return binary->status.st_ino == id->file.inode && !strcmp(binary->path, id->path) &&
	       is_as_read(binary, binary->fd);
}

int sm_binaries_lend(void *untyped, const struct sm_module_id *id)
{
	struct sm_binaries *binaries = untyped;
	SM_LOCK(&binaries->lock);

	sm_vec_each (binary, &binaries->list) {
		if (binary->fd < 0 || !is_binary_of(binary, id))
			continue;

		struct sm_build_id now = sm_build_id_of_fd(binary->fd); /* it may have been overwritten */
		if (!binary->id.size || sm_build_id_equal(&now, &binary->id)) {
			binary->is_lent = true;
			return binary->fd;
		}
	}
	return -1;
}

static struct sm_error *keep_debug_file(const char *cache, const struct sm_recorded_binary *binary)
{
	SM_SCOPED(sm_buf) path = { 0 };
	SM_AUTO_CLOSE int fd = -1;

	sm_build_id_cache_entry(&path, "/usr/lib/debug", &binary->id);
	sm_buf_puts(&path, ".debug");

	SM_AUTO(sm_error) *absent = sm_file_open_regular(sm_buf_text(&path), &fd);
	return absent ? NULL
		      : sm_cache_store(cache, binary->path, &binary->id, "debug",
				       &(struct sm_cache_source){ .fd = fd });
}

static struct sm_error *keep_binary(const char *cache, enum sm_keeping keeping, const struct sm_recorded_binary *binary)
{
	if (!binary->is_wanted || (!binary->id.size && !binary->fingerprint))
		return NULL;

	struct sm_code_mapping mapping = { .pid = binary->pid, .path = binary->path, .id = binary->id };
	SM_AUTO_CLOSE int reopened = binary->fd < 0 ? sm_mapped_file_open(&mapping).fd : -1;
	struct sm_cache_source source = { .fd = SM_MAX(binary->fd, reopened),
					  .may_link = sm_is_packaged(binary->path) };

	if (source.fd < 0 || (keeping == SM_KEEP_DELETED && sm_is_at_path(source.fd, binary->path)))
		return NULL;

	/* It may have been overwritten. */
	if (binary->fingerprint) {
		struct sm_build_id id = sm_fingerprint_cache_id(binary->fingerprint);

		if (sm_cache_has(cache, &id, "elf") || sm_fingerprint_of_fd(source.fd) != binary->fingerprint)
			return NULL;
		return sm_cache_store(cache, binary->path, &id, "elf", &source);
	}

	struct sm_build_id now = sm_build_id_of_fd(source.fd);
	if (!sm_build_id_equal(&now, &binary->id))
		return NULL;
	SM_TRY(sm_cache_store(cache, binary->path, &binary->id, binary->is_image ? "image" : "elf", &source));
	return keeping == SM_KEEP_BUNDLED ? keep_debug_file(cache, binary) : NULL;
}

static struct sm_error *keep_kernel(const char *cache, bool with_symbols)
{
	struct sm_build_id vdso_id = sm_elf_vdso_build_id(), kernel_id = sm_build_id_of_kernel();
	struct sm_cache_source vdso = { .fd = -1 };
	SM_SCOPED(sm_buf) symbols = { 0 };

	vdso.bytes = sm_vdso_image(&vdso.size);
	if (vdso_id.size)
		SM_TRY(sm_cache_store(cache, "/[vdso]", &vdso_id, "vdso", &vdso));
	if (!with_symbols || !kernel_id.size || sm_cache_has(cache, &kernel_id, "kallsyms"))
		return NULL;

	/* Without privilege every address reads as zero, which is not worth keeping. */
	SM_AUTO(sm_error) *unreadable = sm_file_read("/proc/kallsyms", &symbols);
	if (unreadable || !strstr(sm_buf_text(&symbols), "\nf"))
		return NULL;
	return sm_cache_store(cache, "/[kernel.kallsyms]", &kernel_id, "kallsyms",
			      &(struct sm_cache_source){ .fd = -1, .bytes = symbols.data, .size = symbols.size });
}

static struct sm_error *keep_all(const struct sm_binaries *binaries, enum sm_kept_files files, const char *cache,
				 enum sm_keeping keeping)
{
	if (files == SM_KEPT_JIT_FILES)
		return sm_jits_keep(&binaries->jits, &binaries->sampled_pids, cache, keeping);
	sm_vec_each (binary, &binaries->list)
		SM_TRY(keep_binary(cache, keeping, binary));
	if (keeping == SM_KEEP_DELETED)
		return NULL;
	return keep_kernel(cache, binaries->kernel_samples >= (keeping == SM_KEEP_BUNDLED ? 1 : WORTH_KALLSYMS));
}

struct sm_error *sm_binaries_keep(struct sm_binaries *binaries, enum sm_kept_files files,
				  const struct sm_record_opts *opts, const char *recording, struct sm_warnings *notes)
{
	SM_SCOPED(sm_buf) cache = { 0 };

	sm_vec_each (use, &binaries->old_uses)
		binaries->list.items[use->binary].is_wanted |=
			sm_map_get(&binaries->sampled_pids, (uint32_t)use->pid, 0);
	if (!opts->no_cache && sm_build_id_cache_dir(&cache)) {
		SM_AUTO(sm_error) *error = keep_all(binaries, files, sm_buf_text(&cache),
						    opts->is_temporary ? SM_KEEP_DELETED : SM_KEEP_CACHED);

		if (error)
			SM_TRY(sm_warn(notes, "%s; the recording will lose its function names when its binaries change",
				       sm_error_message(error)));
	}
	if (!opts->bundle)
		return NULL;
	sm_buf_truncate(&cache, 0);
	sm_buf_printf(&cache, "%s" SM_BUNDLE_SUFFIX, recording);
	SM_TRY(sm_buf_check(&cache));
	return sm_error_prefix(keep_all(binaries, files, cache.data, SM_KEEP_BUNDLED),
			       "%s is whole, but its bundle is not", recording);
}

void sm_binaries_clear(struct sm_binaries *binaries)
{
	sm_vec_each (binary, &binaries->list)
		sm_close_at(&binary->fd);
	sm_vec_clear(&binaries->list);
	sm_vec_clear(&binaries->old_uses);
	sm_map_clear(&binaries->known);
	sm_map_clear(&binaries->sampled_pids);
	sm_jits_clear(&binaries->jits);
	sm_arena_clear(&binaries->arena);
}
