/* The binaries that a recording maps: their build ids, and keeping them for later. */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/lock.h"
#include "base/warnings.h"
#include "object/identity.h"
#include "perfdata/writer.h"
#include "process/symbolizer.h"
#include "record/options.h"

struct sm_recorded_binary {
	const char *path;
	struct sm_build_id id;
	uint64_t fingerprint; /* if it has no build id; else 0 */
	struct stat status;   /* when it was read, if the kernel gave no build id */
	int pid;	      /* the first process that mapped it */
	int fd;		      /* held since then, as the file may be gone by the end; or -1 */
	bool is_wanted;
	bool is_shared; /* by other processes than `pid` */
	bool is_lent;	/* so `fd` stays open */
};

struct sm_binary_use {
	int pid;
	uint32_t binary;
};

/** A zeroed value is empty. */
struct sm_binaries {
	pthread_mutex_t lock; /* for `list`, which sm_binaries_lend() reads from other threads */
	SM_VEC(struct sm_recorded_binary) list;
	struct sm_map known;		       /* by a hash of path and identity: places in `list`, counted from 1 */
	SM_VEC(struct sm_binary_use) old_uses; /* from before the recording: wanted only if the process is sampled */
	struct sm_map sampled_pids;
	uint64_t kernel_samples;
	uint64_t began; /* when the recording began, in nanoseconds since 1970 */
	size_t held;	/* descriptors in `list` */
	struct sm_arena arena;
};

struct sm_code_mapping {
	int pid;
	const char *path;
	struct sm_file_identity file;
	struct sm_build_id id; /* size 0 if the kernel gave none */
	bool is_old;	       /* it was there before the recording began */
};

/**
 * Tells @writer of a file that is new, and fills in `mapping->id` where it can be read. For a binary that has none,
 * `mapping->file.generation` becomes its fingerprint, which the caller stores.
 */
struct sm_error *sm_binaries_note(struct sm_binaries *binaries, struct sm_perf_writer *writer,
				  struct sm_code_mapping *mapping);

/** For `lend_binary` of a symbolizer, with a struct sm_binaries as its `lender`. Any thread may call it. */
int sm_binaries_lend(void *binaries, const struct sm_module_id *id);

/** Copies the binaries to the build-id cache, which only warns if it fails, and beside @recording for a bundle. */
struct sm_error *sm_binaries_keep(struct sm_binaries *binaries, const struct sm_record_opts *opts,
				  const char *recording, struct sm_warnings *notes);

void sm_binaries_clear(struct sm_binaries *binaries);
