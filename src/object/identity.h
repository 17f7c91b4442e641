/* Telling whether a file is the one that a process mapped, where no build id says so. */
#pragma once

#include "base/build_id.h"

/** What is unknown is 0. */
struct sm_file_identity {
	uint64_t inode;
	uint64_t generation; /* the inode's, which changes when its number is used again; or a fingerprint */
	uint64_t mapped_by;  /* nanoseconds since 1970: it was mapped at that time or before */
};

/**
 * Why the file at @fd is not the mapped one, as a clause for the user; or NULL. If it @may_be_copy, as on another
 * machine, only the time of its last write counts.
 */
const char *sm_identity_mismatch(int fd, const struct sm_file_identity *mapped, bool may_be_copy);

/**
 * A fingerprint is a checksum of a whole file. Our recorder stores it in a mapping in place of the inode's generation,
 * which has only 32 bits, and which perf uses only to tell files apart.
 */
#define SM_FINGERPRINT_MARK (1ULL << 63)

/** The fingerprint of a file that was replaced before the recorder could read it. No file has it. */
#define SM_FINGERPRINT_MISSED SM_FINGERPRINT_MARK

static inline bool sm_is_fingerprint(uint64_t generation)
{
	return generation & SM_FINGERPRINT_MARK;
}

/** 0 if the file cannot be read, or is not ELF. */
uint64_t sm_fingerprint_of_fd(int fd);

/** What the file is kept under in a build-id cache. */
struct sm_build_id sm_fingerprint_cache_id(uint64_t fingerprint);
