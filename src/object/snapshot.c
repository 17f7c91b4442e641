#include "object/snapshot.h"

#include <errno.h>
#include <gelf.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"

enum {
	LARGEST_SNAPSHOT = 128 << 20,
	MOST_IN_SNAPSHOTS = 512 << 20,
	LEAST_CHARGE = 2 << 20, /* which bounds the descriptors too */
};

struct part {
	off_t start, end;
};
typedef SM_VEC(struct part) parts;

static bool is_needless(const char *name)
{
	return name && sm_starts_with(name, ".debug_") && strcmp(name, ".debug_frame") != 0;
}

/* What lies between the needless sections. One that is out of order is copied too. */
static struct sm_error *list_parts(Elf *elf, off_t size, parts *list)
{
	off_t start = 0;
	GElf_Shdr header;
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		if (header.sh_type == SHT_NOBITS || header.sh_offset < (uint64_t)start ||
		    header.sh_offset > (uint64_t)size || header.sh_size > (uint64_t)size - header.sh_offset ||
		    !is_needless(elf_strptr(elf, names, header.sh_name)))
			continue;
		SM_TRY(sm_vec_push(list, (struct part){ start, (off_t)header.sh_offset }));
		start = (off_t)(header.sh_offset + header.sh_size);
	}
	return sm_vec_push(list, (struct part){ start, size });
}

static bool copy_part(int from, int to, struct part part)
{
	lseek(to, part.start, SEEK_SET);
	while (part.start < part.end)
		if (TEMP_FAILURE_RETRY(sendfile(to, from, &part.start, (size_t)(part.end - part.start))) <= 0)
			return false;
	return true;
}

struct sm_error *sm_snapshot_take(int *fd, const char *path, _Atomic uint64_t *used)
{
	SM_AUTO_FREE parts list = { 0 };
	struct stat before, after;
	uint64_t size = 0;

	elf_version(EV_CURRENT);

	Elf *elf = fstat(*fd, &before) ? NULL : elf_begin(*fd, ELF_C_READ, NULL);
	struct sm_error *error = elf_kind(elf) == ELF_K_ELF ? list_parts(elf, before.st_size, &list) : NULL;
	elf_end(elf);
	SM_TRY(error);
	sm_vec_each (part, &list)
		size += (uint64_t)(part->end - part->start);
	if (!size || size > LARGEST_SNAPSHOT || *used + SM_MAX(size, LEAST_CHARGE) > MOST_IN_SNAPSHOTS)
		return NULL;

	SM_AUTO_CLOSE int copy = memfd_create("elf", MFD_CLOEXEC);
	if (copy < 0 || ftruncate(copy, before.st_size))
		return NULL; /* as under a limit on the size of files */

	bool is_whole = true;
	sm_vec_each (part, &list)
		is_whole = is_whole && copy_part(*fd, copy, *part);
	if (!is_whole || fstat(*fd, &after) || sm_timespec_ns(after.st_mtim) != sm_timespec_ns(before.st_mtim))
		return sm_error_system(ESTALE, "%s", path);
	*used += SM_MAX(size, LEAST_CHARGE);
	close(*fd);
	*fd = copy;
	copy = -1;
	return NULL;
}
