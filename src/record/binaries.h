/* The binaries that a recording maps: their build ids, and keeping them for later. */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/lock.h"
#include "base/warnings.h"
#include "perfdata/writer.h"
#include "process/symbolizer.h"
#include "record/jits.h"
#include "record/options.h"

struct sm_recorded_binary {
	const char *path;
	struct sm_build_id id;
	uint64_t fingerprint; /* if it has no build id; else 0 */
	struct stat status;   /* when it was read, if the kernel gave no build id */
	int pid;	      /* the first process that mapped it */
	int fd;		      /* held since then, as the file may be gone by the end; or -1 */
	bool is_wanted;
	bool is_image;	   /* `fd` has only what was loaded of it */
	bool is_missed;	   /* it could not be opened, but the next process that maps it may live longer */
	bool is_generated; /* a file in memory that holds no binary */
	bool is_shared;	   /* by other processes than `pid` */
	bool is_lent;	   /* so `fd` stays open */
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
	uint64_t began;	   /* when the recording began, in nanoseconds since 1970 */
	size_t held;	   /* descriptors in `list` */
	uint64_t noted_at; /* when the last mapping was, by the monotonic clock */
	struct sm_jits jits;
	struct sm_arena arena;
};

/**
 * Tells @writer of a file that is new, and fills in `mapping->id` where it can be read. For a binary that has none,
 * `mapping->file.generation` becomes its fingerprint, which the caller stores.
 */
struct sm_error *sm_binaries_note(struct sm_binaries *binaries, struct sm_perf_writer *writer,
				  struct sm_code_mapping *mapping);

/** For `lend_binary` of a symbolizer, with a struct sm_binaries as its `lender`. Any thread may call it. */
int sm_binaries_lend(void *binaries, const struct sm_module_id *id);

/** How long to wait for records, up to @longest_ms: not long while processes start, as they may soon be gone. */
int sm_binaries_patience(const struct sm_binaries *binaries, int longest_ms);

enum sm_kept_files { SM_KEPT_BINARIES, SM_KEPT_JIT_FILES };

/** Copies such files to the build-id cache, which only warns if it fails, and beside @recording for a bundle. */
struct sm_error *sm_binaries_keep(struct sm_binaries *binaries, enum sm_kept_files files,
				  const struct sm_record_opts *opts, const char *recording, struct sm_warnings *notes);

void sm_binaries_clear(struct sm_binaries *binaries);
