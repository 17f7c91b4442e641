/* The processes that generate code, and their perf maps and jitdumps, which may go when they do. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/vec.h"
#include "perfdata/writer.h"
#include "process/runtime.h"
#include "record/cache.h"
#include "record/mapped_file.h"

struct sm_jit_process {
	int pid, shown, inner; /* as we, /proc and the process itself number it; the last two are 0 if it had gone */
	enum sm_runtime runtime;
	struct sm_build_id id; /* of its generated code */
	bool is_old;	       /* it ran before the recording began */
	bool has_code, has_ended;
	int folder;    /* its /tmp, if that is not ours; else -1 */
	int map, dump; /* or -1 */
	const char *dump_path;
};

/** A zeroed value is empty. */
struct sm_jits {
	SM_VEC(struct sm_jit_process) list;
	struct sm_map places; /* by pid: places in `list`, counted from 1 */
	size_t held;	      /* descriptors */
	uint64_t not_before;  /* nanoseconds since 1970 before which none of them started, or 0 */
	uint64_t tidied_at;
	struct sm_arena arena;
};

/** Learns from any mapping. @writer is told the id of generated code. */
struct sm_error *sm_jits_note(struct sm_jits *jits, struct sm_perf_writer *writer,
			      const struct sm_code_mapping *mapping);

/** Opens the maps that have appeared since the last call, and lets go of what is not needed. */
void sm_jits_watch(struct sm_jits *jits, const struct sm_map *sampled_pids);

/** Whether the process has written a perf map or a jitdump by now. */
bool sm_jit_has_names(const struct sm_jit_process *process);

/** Removes the map that the process wrote into our /tmp, if any. */
void sm_jit_remove_map(const struct sm_jit_process *process);

/** Copies the files of the sampled processes into @cache. */
struct sm_error *sm_jits_keep(const struct sm_jits *jits, const struct sm_map *sampled_pids, const char *cache,
			      enum sm_keeping keeping);

void sm_jits_clear(struct sm_jits *jits);
