/* The runtimes that generate code, and what makes each of them name it. */
#pragma once

#include "base/buf.h"
#include "base/build_id.h"

enum sm_runtime {
	SM_RUNTIME_NONE,
	SM_RUNTIME_PYTHON,
	SM_RUNTIME_NODE,
	SM_RUNTIME_DOTNET,
	SM_RUNTIME_JVM,
	SM_RUNTIME_COUNT
};

/** The runtime that a process has if it maps this binary. Of two, the later in the enum generates more code. */
enum sm_runtime sm_runtime_of(const char *path);

const char *sm_runtime_name(enum sm_runtime runtime);

/** The environment variable, and its words, that switch on its perf map and frame pointers. */
struct sm_runtime_switch {
	const char *variable, *value;
	const char *second_variable, *second_value; /* or NULL */
};
struct sm_runtime_switch sm_runtime_switch_of(enum sm_runtime runtime);

/** Sends the log that comes with node's map to a nameless file. NODE_OPTIONS does not take these. */
#define SM_NODE_WITHOUT_LOG "--logfile=+ --no-logfile-per-isolate"

/** Appends what gets names for the code of process @pid, as a clause such as "run ...". */
void sm_runtime_put_step(struct sm_buf *out, enum sm_runtime runtime, int pid, bool is_running);

/*
 * Perf maps and jitdumps carry no id, and pids repeat. So our recorder makes up a build id for the generated code of
 * each process, lists it under this name, and keeps the files under it. The id also says when the process started.
 */
#define SM_GENERATED_CODE_NAME "[jit:%d]"

/** @started is in nanoseconds since 1970, or 0. */
struct sm_build_id sm_generated_code_id(uint64_t started, uint64_t unique);

/** 0 if unknown. */
uint64_t sm_generated_code_started(const struct sm_build_id *id);

/** Whether a file that was last written at @written is left over from an earlier process with that pid. */
bool sm_generated_code_is_stale(const struct sm_build_id *id, uint64_t written);
