#include "object/identity.h"

#include <elf.h>
#include <errno.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "object/build_id.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static bool has_other_inode(int fd, const struct stat *status, const struct sm_file_identity *mapped)
{
	struct statfs system;
	union {
		uint32_t value;
		long room; /* the request's declared size, though file systems write an int */
	} generation = { 0 };

	/* An overlay may show a file under another number than its mappings have. */
	if (!mapped->inode || fstatfs(fd, &system) || system.f_type == OVERLAYFS_SUPER_MAGIC)
		return false;
	if (status->st_ino != mapped->inode)
		return true;
	return mapped->generation && system.f_type != FUSE_SUPER_MAGIC && !ioctl(fd, FS_IOC_GETVERSION, &generation) &&
	       generation.value != mapped->generation;
}

const char *sm_identity_mismatch(int fd, const struct sm_file_identity *mapped, bool may_be_copy)
{
	struct stat status;

	if (fstat(fd, &status))
		return "it cannot be examined";
	if (!may_be_copy && has_other_inode(fd, &status, mapped))
		return "it has taken the place of the file that ran";

	/* `cp -p` sets mtime back, and only ctime tells. But that also moves when a link is added or removed. */
	uint64_t changed = sm_timespec_ns(may_be_copy || status.st_nlink != 1 ? status.st_mtim : status.st_ctim);

	/* A time in the future is by another clock than ours, such as a file server's. */
	if (mapped->mapped_by && changed > mapped->mapped_by && changed <= sm_wall_time_ns())
		return "it has changed since it ran";
	return NULL;
}

/* Not through a mapping, which faults if the file is being overwritten. */
uint64_t sm_fingerprint_of_fd(int fd)
{
	uint8_t piece[32 << 10];
	XXH3_state_t state;
	off_t offset = 0;

	XXH3_INITSTATE(&state);
	XXH3_64bits_reset(&state);
	for (ssize_t got; (got = TEMP_FAILURE_RETRY(pread(fd, piece, sizeof(piece), offset))); offset += got) {
		if (got < 0 || (!offset && (got < SELFMAG || memcmp(piece, ELFMAG, SELFMAG) != 0)))
			return 0;
		XXH3_64bits_update(&state, piece, (size_t)got);
	}
	return offset ? SM_FINGERPRINT_MARK | XXH3_64bits_digest(&state) | 1 : 0;
}

struct sm_build_id sm_fingerprint_cache_id(uint64_t fingerprint)
{
	uint64_t bytes = htobe64(fingerprint);

	return sm_build_id_of_bytes(&bytes, sizeof(bytes));
}
