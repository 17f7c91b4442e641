#include "process/runtime.h"

#include <endian.h>

#include "base/file.h"
#include "base/text.h"
#include "object/build_id.h"

enum { FIRST_PYTHON_WITH_MAPS = 12 };

#define COARSEST_TICKS_NS 30000000 /* of the clocks that date files and processes */

static const struct {
	const char *name;
	struct sm_runtime_switch on;
} runtimes[SM_RUNTIME_COUNT] = {
	[SM_RUNTIME_PYTHON] = { "Python", { "PYTHONPERFSUPPORT", "1" } },
	[SM_RUNTIME_NODE] = { "node", { "NODE_OPTIONS", "--perf-basic-prof --interpreted-frames-native-stack" } },
	/* Only the jitdump has precompiled methods, and .NET 10 breaks it off if it lists stubs by the block. */
	[SM_RUNTIME_DOTNET] = { ".NET", { "DOTNET_PerfMapEnabled", "1", "DOTNET_PerfMapStubGranularity", "2" } },
	[SM_RUNTIME_JVM] = { "Java",
			     { "JAVA_TOOL_OPTIONS",
			       "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer" } },
};

static bool is_named(const char *name, const char *program)
{
	return sm_starts_with(name, program) &&
	       (!name[strlen(program)] || name[strlen(program)] == ' '); /* (deleted) */
}

enum sm_runtime sm_runtime_of(const char *path)
{
	const char *name = sm_basename(path), *stem = name + (sm_starts_with(name, "lib") ? strlen("lib") : 0);

	if (sm_starts_with(name, "libjvm.so"))
		return SM_RUNTIME_JVM;
	if (sm_starts_with(name, "libcoreclr.so"))
		return SM_RUNTIME_DOTNET;
	if (is_named(name, "node") || is_named(name, "nodejs") || sm_starts_with(name, "libnode.so"))
		return SM_RUNTIME_NODE;
	if (sm_starts_with(stem, "python3.") && strtol(stem + strlen("python3."), NULL, 10) >= FIRST_PYTHON_WITH_MAPS)
		return SM_RUNTIME_PYTHON;
	return SM_RUNTIME_NONE;
}

const char *sm_runtime_name(enum sm_runtime runtime)
{
	return runtimes[runtime].name;
}

struct sm_runtime_switch sm_runtime_switch_of(enum sm_runtime runtime)
{
	return runtimes[runtime].on;
}

void sm_runtime_put_step(struct sm_buf *out, enum sm_runtime runtime, int pid, bool is_running)
{
	struct sm_runtime_switch on = runtimes[runtime].on;

	if (runtime == SM_RUNTIME_NONE)
		sm_buf_puts(out, "have the program that generates it write a perf map or a jitdump");
	else if (runtime == SM_RUNTIME_JVM && is_running)
		sm_buf_printf(out, "run `jcmd %d Compiler.perfmap` (Java 17 or later)", pid);
	else if (runtime == SM_RUNTIME_JVM)
		sm_buf_printf(out, "start the program as `java %s` (17 or later), let it exit", on.value);
	else if (runtime == SM_RUNTIME_NODE)
		sm_buf_printf(out, "start the program as `node %s " SM_NODE_WITHOUT_LOG "`", on.value);
	else if (runtime == SM_RUNTIME_PYTHON)
		sm_buf_puts(out, "start the program as `python -X perf`");
	else
		sm_buf_printf(out, "start the program with `%s=%s %s=%s` in its environment", on.variable, on.value,
			      on.second_variable, on.second_value);
}

struct sm_build_id sm_generated_code_id(uint64_t started, uint64_t unique)
{
	uint64_t words[] = { unique, htobe64(started) };

	return sm_build_id_of_bytes(words, sizeof(words));
}

uint64_t sm_generated_code_started(const struct sm_build_id *id)
{
	uint64_t started;

	memcpy(&started, id->bytes + sizeof(uint64_t), sizeof(started));
	return be64toh(started);
}

bool sm_generated_code_is_stale(const struct sm_build_id *id, uint64_t written)
{
	return written + COARSEST_TICKS_NS < sm_generated_code_started(id);
}
