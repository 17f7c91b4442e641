/*
 * What every reader fills and every view reads: one call tree, and cells that weigh its nodes by event.
 *
 * Only the tree may be filled from several threads. Once finished, any thread may read all of it.
 */
#pragma once

#include "base/buf.h"
#include "base/warnings.h"
#include "model/access.h"
#include "model/event.h"
#include "model/table.h"
#include "model/tally.h"

/** An interned string of one profile. 0 is the empty string. */
typedef uint32_t sm_string_id;

enum sm_detail {
	SM_DETAIL_FUNCTION,
	SM_DETAIL_LINE,	   /* frames also have a file and line */
	SM_DETAIL_ADDRESS, /* and the sampled one its offset */
};

enum sm_frame_flag {
	SM_FRAME_THREAD = 1, /* the thread's name, at the root of a stack */
	SM_FRAME_KERNEL = 2,
	SM_FRAME_INLINED = 4,
	SM_FRAME_JIT = 8,
	SM_FRAME_UNKNOWN = 16,	 /* no symbol: named "[module]", or "[unknown]" if no module is known either */
	SM_FRAME_CUT = 32,	 /* SM_CUT_FRAME_NAME, standing for the callers that unwinding could not reach */
	SM_FRAME_UNSAMPLED = 64, /* stands for what its thread counted beyond its samples; its cells have no samples */
	SM_FRAME_BY_ADDRESS = 128, /* with SM_FRAME_UNKNOWN: a whole function, named by its start as "module+0x1a2b0" */
	SM_FRAME_GROUP = 256,	   /* above the threads, it names a part of a sum, such as a fleet's host */
	SM_FRAME_WAIT = 512,	   /* no code: it says what was waited for, or that the stack of a wait is unknown */
	SM_FRAME_DATA = 1024,	   /* no code: the data, cache line or level that a memory sample touched */
	SM_FRAME_BYTES = 2048,	   /* below a cache line: named as the data, and see sm_touched_bytes */
};

#define SM_CUT_FRAME_NAME "[truncated]"
#define SM_UNSAMPLED_NAME "[unsampled]"
#define SM_UNSAMPLED_KERNEL_NAME "[unsampled kernel]"
#define SM_NEGLIGIBLE_UNSAMPLED 0.05 /* of an event's count */

/** Views tell frames apart by name; the rest describes them. */
struct sm_frame {
	sm_string_id name;
	sm_string_id module; /* its path */
	sm_string_id file;   /* from SM_DETAIL_LINE on */
	uint32_t line;
	uint64_t offset; /* SM_DETAIL_ADDRESS, and only at the sampled address: its place in the module's file */
	uint32_t flags;
	sm_string_id
		build; /* where its binary was read and has no symbol for it: the build id, or a stand-in; else 0 */
};

/** Who was running. Unknown numbers are -1. */
struct sm_task {
	int32_t pid, tid;
	int32_t cpu; /* only when the profile was loaded by CPU */
	sm_string_id name;
	uint32_t is_starting; /* the same thread as its first samples show it, each of which follows an unseen period */
	uint32_t process;     /* its place in `processes`, counted from 1; or 0 */
};

/** What is unknown is 0. */
struct sm_process {
	int32_t pid;
	sm_string_id name, command;
	uint64_t start, end; /* on the recording's clock; unknown where it began before the recording, or outlived it */
};

/** Of all that was recorded, before any filter. What is unknown is 0. */
struct sm_cpu_time {
	uint64_t total_ns;
	uint64_t user_ns, kernel_ns; /* counted by ticks, so only their ratio is of use */
};

/** The machine and command that were recorded. What is unknown is NULL or 0. */
struct sm_origin {
	const char *hostname, *kernel, *arch, *cpuid, *cpu_model, *command;
	const char *target; /* the command that was measured, or the processes that were attached to */
	uint32_t cpus, cpus_online, cores, dies, packages, slots;
	uint64_t tsc_hz;
	uint64_t wall_time_ns; /* since 1970, near the start */
	uint32_t max_stack;    /* the most frames that the kernel would collect */
	bool system_wide;
	bool was_overwritten; /* its buffers kept only the latest records */
};

/** Branch records within one module, added up. Places are as the `offset` of a frame. */
struct sm_branch_sum {
	sm_string_id module;
	bool is_block; /* a run of instructions from `first` to the branch at `last`; else that branch alone */
	uint64_t first, last;
	uint64_t count;
	uint64_t judged, mispredicted; /* a branch: how many records say whether it was, and how many that it was */
	uint64_t timed, cycles;	       /* a block: likewise */
};

struct sm_profile {
	const char *format; /* the reader's name */
	struct sm_origin origin;
	SM_VEC(struct sm_event) events;
	struct sm_intern strings, frames, tasks;
	struct sm_tree *tree;
	SM_VEC(struct sm_cell) cells;
	SM_VEC(struct sm_transition) transitions;
	SM_VEC(struct sm_process) processes;
	SM_VEC(struct sm_branch_sum) branch_sums; /* with SM_DETAIL_ADDRESS, and not in a sum of profiles */
	enum sm_data_rows data_rows;

	uint32_t slices;	   /* every cell's slice is below this; 0 if the input has no time */
	uint32_t slices_per_block; /* at least 1, and such that there are at most SM_MAX_BLOCKS blocks */
	uint64_t start_time;	   /* of slice 0, on the recording's clock */
	uint64_t first_time;	   /* of the first sample; 0 if unknown */
	uint64_t slice_ns;	   /* 0 if slices are not one stretch of time, as with several files */
	uint64_t duration_ns;	   /* from the first sample to the last; 0 if unknown */
	uint64_t elapsed_ns;	   /* the run's wall time; 0 if unknown */
	uint64_t run_start;	   /* likewise, on the recording's clock */
	struct sm_cpu_time cpu_time;

	bool is_filtered;	   /* by process, thread, CPU or time */
	bool has_call_paths;	   /* false if only the sampled address was recorded */
	bool lacks_callers;	   /* they were not asked for */
	bool paths_are_traced;	   /* or unwound while recording: they owe nothing to frame pointers or a depth limit */
	bool was_checked;	   /* its warnings were stored with it */
	struct sm_table extra;	   /* more columns for the rows by function */
	struct sm_table artifacts; /* sizes in bytes */
	struct sm_warnings warnings;
};

struct sm_error *sm_profile_new(struct sm_profile **out);

struct sm_error *sm_profile_intern(struct sm_profile *profile, const char *text, size_t length, sm_string_id *id);

/** Replaces *@text, unless NULL, with a copy that lives as long as @profile. */
struct sm_error *sm_profile_keep(struct sm_profile *profile, const char **text);

struct sm_error *sm_profile_add_frame(struct sm_profile *profile, struct sm_frame frame, sm_frame_id *id);

/** A frame with only a name and flags. */
struct sm_error *sm_profile_add_named_frame(struct sm_profile *profile, const char *name, uint64_t flags,
					    sm_frame_id *id);

/** Makes the `build` of @frame, which is of @from, a string of @into. @otherwise stands in for none, unless NULL. */
struct sm_error *sm_profile_copy_build(struct sm_profile *into, const struct sm_profile *from, const char *otherwise,
				       struct sm_frame *frame);

/** Appends the name of a frame that has no symbol. @module is a path, or NULL or empty if that is unknown too. */
void sm_name_unknown_frame(struct sm_buf *out, const char *module);

struct sm_error *sm_profile_add_task(struct sm_profile *profile, struct sm_task task, uint32_t *id);

/** Appends @event and copies its strings. A NULL unit follows from the name; a scale of 0 becomes 1. */
struct sm_error *sm_profile_add_event(struct sm_profile *profile, struct sm_event event, uint32_t *index);

/** Removes an event and its cells. Later ones move up. */
void sm_profile_drop_event(struct sm_profile *profile, uint32_t index);

/** The first event stored under @name, or SM_NONE. */
uint32_t sm_profile_find_event(const struct sm_profile *profile, const char *name);

/** Takes the cells and transitions of all the tallies of one input, which end up empty, and their time span if any. */
struct sm_error *sm_profile_adopt(struct sm_profile *profile, struct sm_tally *tallies, size_t count);

/** Sets each event's samples and total. */
struct sm_error *sm_profile_finish(struct sm_profile *profile);

static inline const char *sm_profile_string(const struct sm_profile *profile, sm_string_id id)
{
	return sm_intern_get(&profile->strings, id);
}

static inline bool sm_profile_has_string(const struct sm_profile *profile, const char *text)
{
	return sm_intern_find(&profile->strings, text, strlen(text)) != SM_NONE;
}

static inline const struct sm_frame *sm_profile_frame(const struct sm_profile *profile, sm_frame_id id)
{
	return sm_intern_get(&profile->frames, id);
}

/** Whether @frame is all of a module's code that has no symbols, or is in no module. */
static inline bool sm_frame_is_no_function(const struct sm_frame *frame)
{
	return (frame->flags & (SM_FRAME_UNKNOWN | SM_FRAME_BY_ADDRESS)) == SM_FRAME_UNKNOWN;
}

static inline const struct sm_task *sm_profile_task(const struct sm_profile *profile, uint32_t id)
{
	return sm_intern_get(&profile->tasks, id);
}

/** The elapsed time, else the span of the samples, else 0. */
static inline uint64_t sm_profile_duration(const struct sm_profile *profile)
{
	return profile->elapsed_ns ?: profile->duration_ns;
}

/** NULL if the input does not list the task's process. */
static inline const struct sm_process *sm_task_process(const struct sm_profile *profile, const struct sm_task *task)
{
	return task->process ? &profile->processes.items[task->process - 1] : NULL;
}

/** Nanoseconds, or NaN if the recording did not see it start or end. */
double sm_process_lifetime(const struct sm_process *process);

/** Appends its command line, or for want of that its name, and then its id. */
void sm_process_name(const struct sm_profile *profile, const struct sm_process *process, struct sm_buf *out);

void sm_profile_free(struct sm_profile *profile);
SM_DEFINE_AUTO(sm_profile)
