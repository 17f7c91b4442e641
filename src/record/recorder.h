/* Records a target into a perf.data. All calls must come from the thread that made the recorder. */
#pragma once

#include "perfdata/header.h"
#include "record/binaries.h"
#include "record/plan.h"

struct sm_recorder;

struct sm_record_summary {
	uint64_t samples;
	uint64_t discarded; /* by the kernel, although the buffers had room */
	uint64_t bytes;
	bool is_stream;
	size_t living_processes; /* that the target started */
};

/** What only the caller knows of the run. What is unknown is 0. */
struct sm_run_facts {
	uint64_t start, end; /* by sm_monotonic_ns() */
	uint64_t user_ns, kernel_ns;
	bool ended_by_itself;
	const char *target; /* in words for a heading */
};

/** Opens the events and the output. An existing file of that name is not touched yet. */
struct sm_error *sm_recorder_new(const struct sm_record_request *request, const char *path, struct sm_recorder **out);

/** Starts the events of a target that does not have enable_on_exec. */
struct sm_error *sm_recorder_enable(struct sm_recorder *recorder);

/** Puts the file in its place, once it is clear that there is something to record. */
struct sm_error *sm_recorder_publish(struct sm_recorder *recorder);

/** Waits until there is much to write or @wake_fd is readable, but 100 ms at most; then writes what there is. */
struct sm_error *sm_recorder_work(struct sm_recorder *recorder, int wake_fd);

/** Saves the newest processor trace, if snapshots were asked for. */
struct sm_error *sm_recorder_snapshot(struct sm_recorder *recorder);

/** Stops the events and completes the file; also after a failed write, whose error it then returns. */
struct sm_error *sm_recorder_finish(struct sm_recorder *recorder, const struct sm_run_facts *run,
				    struct sm_record_summary *summary);

/** What describes the records that the file and the listener get. */
const struct sm_perf_header *sm_recorder_header(const struct sm_recorder *recorder);

/** The time by the clock of those records. Any thread may ask. */
uint64_t sm_recorder_now(const struct sm_recorder *recorder);

/** As `wait_grain` of an event, so far. */
uint64_t sm_recorder_wait_grain(const struct sm_recorder *recorder);

/** For how long the target and all that it started have run so far; 0 if unknown. */
uint64_t sm_recorder_cpu_ns(const struct sm_recorder *recorder);

/** What has been mapped so far. */
struct sm_binaries *sm_recorder_binaries(struct sm_recorder *recorder);

/** After sm_recorder_finish(), and once the command has ended too, as some runtimes write their maps at exit. */
struct sm_error *sm_recorder_keep_jit_files(struct sm_recorder *recorder);

void sm_recorder_free(struct sm_recorder *recorder);
SM_DEFINE_AUTO(sm_recorder)
