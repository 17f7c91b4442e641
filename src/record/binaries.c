#include "record/binaries.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "object/build_id.h"
#include "object/elf_file.h"
#include "record/cache.h"

enum {
	MOST_HELD = 1024,
	WORTH_KALLSYMS = 50, /* kernel samples. Reading the symbols takes longer than all else in a short recording. */
};

static bool is_jitdump(const char *path)
{
	return sm_starts_with(sm_basename(path), "jit-") && sm_ends_with(path, ".dump");
}

static struct sm_build_id build_id_of_fd(int fd)
{
	return sm_elf_file_build_id(sm_path_of_fd(fd).text);
}

/* A jitdump is written to all the time, and has no names that another file could lend it. */
static bool needs_checking(const struct sm_code_mapping *mapping)
{
	return !mapping->id.size && !is_jitdump(mapping->path);
}

/* The file as its process sees it, which may be in a container; else as we do. Or -1, and whether another was there. */
static int open_mapped(const struct sm_code_mapping *mapping, bool *is_replaced)
{
	enum { ITS_ROOT, OUR_ROOT, ITS_PROGRAM, PLACES };
	int shown = sm_proc_id(mapping->pid);
	char paths[PLACES][PATH_MAX + 32];
	struct stat status;

	snprintf(paths[ITS_ROOT], sizeof(*paths), "/proc/%d/root%s", shown, mapping->path);
	snprintf(paths[OUR_ROOT], sizeof(*paths), "%s", mapping->path);
	snprintf(paths[ITS_PROGRAM], sizeof(*paths), "/proc/%d/exe", shown); /* opens even a deleted one */
	for (int place = 0; place < PLACES; place++) {
		int fd = -1;
		SM_AUTO(sm_error) *error = sm_file_open_regular(paths[place], &fd);

		if (error)
			continue;
		if (mapping->id.size) {
			struct sm_build_id id = build_id_of_fd(fd);

			if (sm_build_id_equal(&id, &mapping->id))
				return fd;
		} else if (place != ITS_PROGRAM || (!fstat(fd, &status) && status.st_ino == mapping->file.inode)) {
			if (!needs_checking(mapping) || !sm_identity_mismatch(fd, &mapping->file, false))
				return fd;
			*is_replaced = true;
		}
		close(fd);
	}
	return -1;
}

/* Removing a file moves its ctime, and leaves its content. */
static bool is_as_read(const struct sm_recorded_binary *binary, int fd)
{
	const struct stat *then = &binary->status;
	struct stat now;

	return !fstat(fd, &now) && now.st_dev == then->st_dev && now.st_ino == then->st_ino &&
	       now.st_size == then->st_size && sm_timespec_ns(now.st_mtim) == sm_timespec_ns(then->st_mtim) &&
	       (!now.st_nlink || sm_timespec_ns(now.st_ctim) == sm_timespec_ns(then->st_ctim));
}

/* Package managers replace their files, where a user's `cp` would write through a link. */
static bool is_packaged(const char *path)
{
	return sm_starts_with(path, "/usr/lib") || sm_starts_with(path, "/usr/bin/") || sm_starts_with(path, "/lib/");
}

/* Whether the file will be found again by its path, or ran so briefly that nothing will ask for it. */
static bool can_let_go(const struct sm_binaries *binaries, const struct sm_recorded_binary *binary)
{
	struct stat held, named;

	if (binary->fd < 0 || binary->is_lent)
		return false;
	if (is_packaged(binary->path))
		return !fstat(binary->fd, &held) && !stat(binary->path, &named) && named.st_ino == held.st_ino;
	return !binary->is_shared && !sm_map_get(&binaries->sampled_pids, (uint32_t)binary->pid, 0) &&
	       kill(binary->pid, 0) && errno == ESRCH;
}

/* Most descriptors are left to the events. */
static bool make_room_to_hold(struct sm_binaries *binaries)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if (binaries->held < SM_MIN(limit.rlim_cur / 8, (rlim_t)MOST_HELD))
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

/* Takes over @fd, which may be -1. */
static struct sm_error *add_binary(struct sm_binaries *binaries, struct sm_perf_writer *writer,
				   const struct sm_code_mapping *mapping, int fd)
{
	struct sm_recorded_binary added = { .path = sm_arena_strdup(&binaries->arena, mapping->path),
					    .id = mapping->id,
					    .pid = mapping->pid,
					    .fd = -1 };
	SM_AUTO_CLOSE int owned = fd;

	SM_TRY_ALLOC(added.path);
	if (fd >= 0 && needs_checking(mapping) && !fstat(fd, &added.status)) {
		added.id = build_id_of_fd(fd);
		added.fingerprint = added.id.size ? 0 : sm_fingerprint_of_fd(fd);
		if (!is_as_read(&added, fd) || sm_identity_mismatch(fd, &mapping->file, false)) { /* meanwhile */
			added.id = mapping->id;
			added.fingerprint = SM_FINGERPRINT_MISSED;
			added.status = (struct stat){ 0 };
		}
	}
	SM_TRY(sm_vec_push(&binaries->list, added));
	if (fd >= 0 && make_room_to_hold(binaries)) {
		binaries->held++;
		sm_vec_last(&binaries->list).fd = fd;
		owned = -1;
	}
	return added.id.size ? sm_perf_writer_add_build_id(writer, added.path, &added.id, PERF_RECORD_MISC_USER) : NULL;
}

/*
 * Sets *@place, which has the latest binary of that path and identity or 0, to the mapping's. With no build id the file
 * is checked each time, as it may have been overwritten. If it cannot be had, *@is_found stays false.
 */
static struct sm_error *find_binary(struct sm_binaries *binaries, struct sm_perf_writer *writer,
				    struct sm_code_mapping *mapping, uint64_t *place, bool *is_found)
{
	const struct sm_recorded_binary *known = *place ? &binaries->list.items[*place - 1] : NULL;
	bool is_replaced = false;

	*is_found = known && (!needs_checking(mapping) || (is_as_read(known, known->fd) &&
							   !sm_identity_mismatch(known->fd, &mapping->file, false)));
	if (*is_found)
		return NULL;

	int fd = open_mapped(mapping, &is_replaced);
	if (fd < 0 && needs_checking(mapping)) {
		if (is_replaced)
			mapping->file.generation = SM_FINGERPRINT_MISSED;
		return NULL;
	}
	*is_found = true;
	if (known && is_as_read(known, fd)) {
		close(fd);
		return NULL;
	}
	SM_TRY(add_binary(binaries, writer, mapping, fd));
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

	if (mapping->path[0] != '/' || mapping->path[1] == '/') /* such as [vdso] and //anon */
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

		struct sm_build_id now = build_id_of_fd(binary->fd); /* it may have been overwritten */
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

enum keeping { KEEP_DELETED, KEEP_CACHED, KEEP_BUNDLED };

static struct sm_error *keep_binary(const char *cache, enum keeping keeping, const struct sm_recorded_binary *binary)
{
	if (!binary->is_wanted || (!binary->id.size && !binary->fingerprint && !is_jitdump(binary->path)))
		return NULL;

	struct sm_code_mapping mapping = { .pid = binary->pid, .path = binary->path, .id = binary->id };
	SM_AUTO_CLOSE int reopened = binary->fd < 0 ? open_mapped(&mapping, &(bool){ false }) : -1;
	struct sm_cache_source source = { .fd = SM_MAX(binary->fd, reopened), .may_link = is_packaged(binary->path) };
	struct stat held, named;

	if (source.fd < 0 || fstat(source.fd, &held))
		return NULL;
	if (is_jitdump(binary->path))
		return keeping == KEEP_BUNDLED ? sm_cache_store_plain(cache, sm_basename(binary->path), &source) : NULL;
	if (keeping == KEEP_DELETED && !stat(binary->path, &named) && named.st_ino == held.st_ino)
		return NULL;

	/* It may have been overwritten. */
	if (binary->fingerprint) {
		struct sm_build_id id = sm_fingerprint_cache_id(binary->fingerprint);

		if (sm_cache_has(cache, &id, "elf") || sm_fingerprint_of_fd(source.fd) != binary->fingerprint)
			return NULL;
		return sm_cache_store(cache, binary->path, &id, "elf", &source);
	}

	struct sm_build_id now = build_id_of_fd(source.fd);
	if (!sm_build_id_equal(&now, &binary->id))
		return NULL;
	SM_TRY(sm_cache_store(cache, binary->path, &binary->id, "elf", &source));
	return keeping == KEEP_BUNDLED ? keep_debug_file(cache, binary) : NULL;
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

static struct sm_error *keep_perf_maps(const struct sm_binaries *binaries, const char *bundle)
{
	struct sm_map_entry pid;

	for (size_t position = 0; sm_map_next(&binaries->sampled_pids, &position, &pid);) {
		SM_AUTO_CLOSE int fd = -1;
		char path[64];

		snprintf(path, sizeof(path), "/tmp/perf-%d.map", (int)pid.key);

		SM_AUTO(sm_error) *absent = sm_file_open_regular(path, &fd);
		if (!absent)
			SM_TRY(sm_cache_store_plain(bundle, sm_basename(path), &(struct sm_cache_source){ .fd = fd }));
	}
	return NULL;
}

static struct sm_error *keep_all(const struct sm_binaries *binaries, const char *cache, enum keeping keeping)
{
	sm_vec_each (binary, &binaries->list)
		SM_TRY(keep_binary(cache, keeping, binary));
	if (keeping != KEEP_DELETED)
		SM_TRY(keep_kernel(cache, binaries->kernel_samples >= (keeping == KEEP_BUNDLED ? 1 : WORTH_KALLSYMS)));
	return keeping == KEEP_BUNDLED ? keep_perf_maps(binaries, cache) : NULL;
}

struct sm_error *sm_binaries_keep(struct sm_binaries *binaries, const struct sm_record_opts *opts,
				  const char *recording, struct sm_warnings *notes)
{
	SM_SCOPED(sm_buf) cache = { 0 };

	sm_vec_each (use, &binaries->old_uses)
		binaries->list.items[use->binary].is_wanted |=
			sm_map_get(&binaries->sampled_pids, (uint32_t)use->pid, 0);
	if (!opts->no_cache && sm_build_id_cache_dir(&cache)) {
		SM_AUTO(sm_error) *error =
			keep_all(binaries, sm_buf_text(&cache), opts->is_temporary ? KEEP_DELETED : KEEP_CACHED);

		if (error)
			SM_TRY(sm_warn(notes, "%s; the recording will lose its function names when its binaries change",
				       sm_error_message(error)));
	}
	if (!opts->bundle)
		return NULL;
	sm_buf_truncate(&cache, 0);
	sm_buf_printf(&cache, "%s" SM_BUNDLE_SUFFIX, recording);
	SM_TRY(sm_buf_check(&cache));
	return sm_error_prefix(keep_all(binaries, cache.data, KEEP_BUNDLED), "%s is whole, but its bundle is not",
			       recording);
}

void sm_binaries_clear(struct sm_binaries *binaries)
{
	sm_vec_each (binary, &binaries->list)
		sm_close_at(&binary->fd);
	sm_vec_clear(&binaries->list);
	sm_vec_clear(&binaries->old_uses);
	sm_map_clear(&binaries->known);
	sm_map_clear(&binaries->sampled_pids);
	sm_arena_clear(&binaries->arena);
}
