#include "record/mapped_file.h"

#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/maps.h"
#include "base/proc.h"
#include "object/build_id.h"
#include "object/elf_file.h"
#include "object/loaded.h"
#include "object/mapped_path.h"

enum { MOST_HELD = 1024 };

struct sm_build_id sm_build_id_of_fd(int fd)
{
	return sm_elf_file_build_id(sm_path_of_fd(fd).text);
}

bool sm_is_at_path(int fd, const char *path)
{
	struct stat held, named;

	return !fstat(fd, &held) && !stat(path, &named) && named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

bool sm_may_hold_more(size_t held)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return held < SM_MIN(limit.rlim_cur / 8, (rlim_t)MOST_HELD);
}

static bool has_its_id(int fd, const struct sm_code_mapping *mapping)
{
	struct sm_build_id id = sm_build_id_of_fd(fd);

	return sm_build_id_equal(&id, &mapping->id);
}

/* A path that is only @a_guess says nothing about the file that it leads to. */
static void try_path(const struct sm_code_mapping *mapping, const char *path, bool a_guess, struct sm_mapped_file *file)
{
	SM_AUTO_CLOSE int fd = -1;
	struct stat status;

	if (file->fd >= 0)
		return;
	sm_error_free(sm_file_open_regular(path, &fd));
	if (fd < 0 || (mapping->id.size ? !has_its_id(fd, mapping)
					: a_guess && (fstat(fd, &status) || status.st_ino != mapping->file.inode)))
		return;
	/* A jitdump is written to all the time, and has no names that another file could lend it. */
	if (!mapping->id.size && !sm_is_jitdump(mapping->path) && sm_identity_mismatch(fd, &mapping->file, false)) {
		file->is_replaced = true;
		return;
	}
	file->fd = fd;
	fd = -1;
}

static void try_memory(const struct sm_code_mapping *mapping, int shown, uint64_t address, struct sm_mapped_file *file)
{
	SM_AUTO_CLOSE int memory = sm_maps_open_memory(shown), image = -1;

	sm_error_free(sm_loaded_image(memory, address, &image));
	if (image < 0 || (mapping->id.size && !has_its_id(image, mapping)))
		return;
	*file = (struct sm_mapped_file){ .fd = image, .is_image = true };
	image = -1;
}

static void try_mapping(const struct sm_code_mapping *mapping, int shown, struct sm_mapped_file *file)
{
	SM_SCOPED(sm_maps) maps = { 0 };

	sm_error_free(sm_maps_read(shown, &maps));

	const struct sm_maps_entry *entry = sm_maps_find(&maps, mapping->start);
	if (entry && !entry->inode && entry != maps.entries.items) /* a copy has taken the place of its code */
		entry--;
	if (!entry || (!mapping->id.size && entry->inode != mapping->file.inode))
		return;

	struct sm_maps_route route = sm_maps_route_to(shown, entry);
	const struct sm_maps_entry *first = sm_maps_first_of(&maps, entry);
	if (*route.path)
		try_path(mapping, route.path, false, file);
	else if (!first->offset)
		try_memory(mapping, shown, first->start, file);
}

struct sm_mapped_file sm_mapped_file_open(const struct sm_code_mapping *mapping)
{
	struct sm_mapped_file file = { .fd = -1 };
	int shown = sm_proc_id(mapping->pid);
	char path[PATH_MAX + 32];

	snprintf(path, sizeof(path), "/proc/%d/root%s", shown, mapping->path); /* it may be in a container */
	try_path(mapping, path, false, &file);
	try_path(mapping, mapping->path, false, &file);
	snprintf(path, sizeof(path), "/proc/%d/exe", shown); /* opens even a deleted one */
	try_path(mapping, path, true, &file);
	if (file.fd < 0 && mapping->start)
		try_mapping(mapping, shown, &file);
	return file;
}
