/* Records a target into a perf.data. All calls must come from the thread that made the recorder. */
#pragma once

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

/** Opens the events and the output. An existing file of that name is not touched yet. */
struct sm_error *sm_recorder_new(const struct sm_record_request *request, const char *path, struct sm_recorder **out);

/** Starts the events of a target that does not have enable_on_exec. */
void sm_recorder_enable(struct sm_recorder *recorder);

/** Puts the file in its place, once it is clear that there is something to record. */
struct sm_error *sm_recorder_publish(struct sm_recorder *recorder);

/** Waits until there is much to write or @wake_fd is readable, but 100 ms at most; then writes what there is. */
struct sm_error *sm_recorder_work(struct sm_recorder *recorder, int wake_fd);

/** Saves the newest processor trace, if snapshots were asked for. */
struct sm_error *sm_recorder_snapshot(struct sm_recorder *recorder);

/** Stops the events and completes the file; also after a failed write, whose error it then returns. */
struct sm_error *sm_recorder_finish(struct sm_recorder *recorder, struct sm_record_summary *summary);

/** What has been mapped so far. */
const struct sm_binaries *sm_recorder_binaries(const struct sm_recorder *recorder);

/** After sm_recorder_finish(), and once the command has ended too, as some runtimes write their maps at exit. */
struct sm_error *sm_recorder_keep_jit_files(struct sm_recorder *recorder);

void sm_recorder_free(struct sm_recorder *recorder);
SM_DEFINE_AUTO(sm_recorder)
