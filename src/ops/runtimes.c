#include "ops/runtimes.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/spawn.h"

enum { TICK_MS = 10, EXIT_PATIENCE_MS = 300, JCMD_PATIENCE_MS = 10000 };

static struct sm_error *warn_of_step(const struct sm_runtimes *runtimes, const struct sm_jit_process *process)
{
	bool is_running = sm_proc_started(process->shown);
	bool is_running_jvm = process->runtime == SM_RUNTIME_JVM && is_running;
	SM_SCOPED(sm_buf) step = { 0 };

	sm_runtime_put_step(&step, process->runtime, process->pid, is_running);
	if (is_running_jvm && process->is_old)
		sm_buf_puts(&step, " before the recording ends");
	if (is_running_jvm && !sm_proc_mentions(process->shown, "cmdline", "+PreserveFramePointer") &&
	    !sm_proc_mentions(process->shown, "environ", "+PreserveFramePointer"))
		sm_buf_puts(&step, "; for whole stacks, start it as `java -XX:+PreserveFramePointer`");
	SM_TRY(sm_buf_check(&step));
	return sm_warn(runtimes->request->notes, "process %d runs %s; to name its functions, %s", process->pid,
		       sm_runtime_name(process->runtime), step.data);
}

struct sm_error *sm_runtimes_begin(struct sm_runtimes *runtimes, const struct sm_record_request *request,
				   const struct sm_binaries *binaries)
{
	runtimes->request = request;
	runtimes->binaries = binaries;
	if (request->target->kind != SM_TARGET_THREADS)
		return NULL;
	/* A JVM's map has only what had been compiled when it was last asked for. */
	sm_vec_each (process, &binaries->jits.list)
		if (process->runtime &&
		    (!sm_jit_has_names(process) || (process->runtime == SM_RUNTIME_JVM && !process->dump_path)))
			SM_TRY(warn_of_step(runtimes, process));
	return NULL;
}

static struct sm_error *note_process(struct sm_runtimes *runtimes, size_t place)
{
	const struct sm_jit_process *process = &runtimes->binaries->jits.list.items[place];
	struct sm_started_runtime started = { place, { .folder = -1 } };

	runtimes->seen_as.items[place] = (uint8_t)process->runtime;
	if (process->is_old || !runtimes->launch.argv.count ||
	    (runtimes->request->target->kind != SM_TARGET_COMMAND && !sm_proc_is_descendant(process->shown)))
		return NULL;
	SM_TRY(sm_vec_push(&runtimes->started, started));
	if (process->runtime == SM_RUNTIME_NODE && runtimes->launch.switches_on[SM_RUNTIME_NODE])
		sm_vec_last(&runtimes->started).logs = sm_node_logs_of(process);
	return NULL;
}

struct sm_error *sm_runtimes_watch(struct sm_runtimes *runtimes)
{
	const struct sm_jits *jits = &runtimes->binaries->jits;

	SM_TRY(sm_vec_resize(&runtimes->seen_as, jits->list.count));
	for (size_t place = 0; place < jits->list.count; place++)
		if (runtimes->seen_as.items[place] != jits->list.items[place].runtime)
			SM_TRY(note_process(runtimes, place));
	sm_vec_each (started, &runtimes->started)
		if (started->logs.folder >= 0)
			sm_node_logs_watch(&started->logs, &jits->list.items[started->place]);
	return NULL;
}

static bool ends_within(const struct sm_jit_process *process, int limit_ms)
{
	for (int waited = 0; waited < limit_ms && sm_proc_started(process->shown); waited += TICK_MS)
		usleep(TICK_MS * 1000);
	return !sm_proc_started(process->shown);
}

/* jcmd wakes a JVM with SIGQUIT, which kills one that has -Xrs, and makes one that refuses jcmd print its threads. */
static bool welcomes_jcmd(const struct sm_jit_process *process)
{
	static const char *const files[] = { "cmdline", "environ" };

	for (size_t i = 0; i < SM_COUNT(files); i++)
		if (sm_proc_mentions(process->shown, files[i], "+DisableAttachMechanism"))
			return false;
	return sm_proc_catches(process->shown, SIGQUIT);
}

/*
 * A JVM writes its map as it exits, but one that a script started may outlive the script, and a daemon is meant to.
 * The jcmd beside its program is run only if the process is our own user's.
 */
static void ask_for_map(const struct sm_jit_process *process)
{
	char link[32], path[PATH_MAX + sizeof("jcmd")] = "", pid[16];
	struct stat status;

	if (process->has_ended || ends_within(process, EXIT_PATIENCE_MS) || sm_jit_has_names(process) ||
	    !welcomes_jcmd(process))
		return;
	snprintf(link, sizeof(link), "/proc/%d/exe", process->shown);
	snprintf(pid, sizeof(pid), "%d", process->pid);
	if (lstat(link, &status) || status.st_uid != geteuid() || readlink(link, path, PATH_MAX) <= 0)
		return;
	memcpy((char *)sm_basename(path), "jcmd", sizeof("jcmd"));
	if (sm_spawn_quietly((const char *[]){ path, pid, "Compiler.perfmap", NULL }, (const char *const *)environ,
			     JCMD_PATIENCE_MS))
		ends_within(process, EXIT_PATIENCE_MS);
}

static struct sm_error *put_line(struct sm_buf *line, const bool is_on[SM_RUNTIME_COUNT])
{
	for (enum sm_runtime runtime = 0; runtime < SM_RUNTIME_COUNT; runtime++)
		if (is_on[runtime])
			sm_buf_printf(line, "%s%s", line->size ? " and " : "switched on function names in ",
				      sm_runtime_name(runtime));
	if (is_on[SM_RUNTIME_JVM])
		sm_buf_puts(line, ", and Java's frame pointers");
	return sm_buf_check(line);
}

struct sm_error *sm_runtimes_finish(struct sm_runtimes *runtimes, bool has_failed)
{
	bool is_on[SM_RUNTIME_COUNT] = { 0 }, is_advised[SM_RUNTIME_COUNT] = { 0 };

	SM_TRY(sm_runtimes_watch(runtimes));
	sm_vec_each (started, &runtimes->started) {
		const struct sm_jit_process *process = &runtimes->binaries->jits.list.items[started->place];
		bool is_sampled = sm_map_get(&runtimes->binaries->sampled_pids, (uint32_t)process->pid, 0);
		enum sm_runtime runtime = process->runtime;

		if (runtime == SM_RUNTIME_JVM && is_sampled)
			ask_for_map(process);
		if (sm_jit_has_names(process)) {
			is_on[runtime] |= runtimes->launch.switches_on[runtime];
			if (runtimes->launch.switches_on[runtime] && !sm_proc_started(process->shown) && !is_sampled)
				sm_jit_remove_map(process);
			continue;
		}
		/* A report says the same of generated code, of which Python then has none. */
		if (is_sampled && !is_advised[runtime] &&
		    (!runtimes->request->opts->is_reported || !process->has_code)) {
			is_advised[runtime] = true;
			SM_TRY(warn_of_step(runtimes, process));
		}
	}
	if (has_failed && is_on[SM_RUNTIME_PYTHON])
		SM_TRY(sm_warn(
			runtimes->request->notes,
			"Python recurses less deeply while it names its functions; after a RecursionError, record "
			"with --no-runtime-setup"));
	return put_line(&runtimes->switched_on, is_on);
}

void sm_runtimes_clear(struct sm_runtimes *runtimes)
{
	sm_vec_each (started, &runtimes->started)
		sm_node_logs_finish(&started->logs);
	sm_vec_clear(&runtimes->started);
	sm_vec_clear(&runtimes->seen_as);
	sm_buf_clear(&runtimes->switched_on);
	sm_launch_clear(&runtimes->launch);
}
