#include "pmu/target.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/proc.h"

static struct sm_error *parse_id(const char *text, const char *what, int *id)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (!isdigit((uint8_t)*text) || *end || value < 1 || value > INT_MAX)
		return sm_error_new(SM_ERROR_USAGE, "'%s' is not a %s id", text, what);
	*id = (int)value;
	return NULL;
}

static struct sm_error *add_thread(struct sm_target *target, struct sm_thread_id added)
{
	sm_vec_each (thread, &target->threads)
		if (thread->tid == added.tid)
			return NULL;
	return sm_vec_push(&target->threads, added);
}

struct sm_error *sm_target_add_process(struct sm_target *target, int pid)
{
	SM_AUTO_FREE sm_proc_entries threads = { 0 };

	SM_TRY(sm_proc_check());

	struct sm_proc_entry process = sm_proc_process_of(pid);
	SM_TRY(sm_proc_threads(process.shown, &threads));
	if (!threads.count)
		return sm_error_new(SM_ERROR_NOT_FOUND, "there is no process %d", pid);
	sm_vec_each (thread, &threads)
		SM_TRY(add_thread(target,
				  (struct sm_thread_id){ process.id, thread->id, process.shown, thread->shown }));
	return NULL;
}

/* By the name that the kernel keeps, which has 15 bytes, or by the first word of its command line. */
static bool is_called(const struct sm_kernel *kernel, int shown, const char *name)
{
	enum { LONGEST_KEPT = 15 };
	SM_SCOPED(sm_buf) text = { 0 };

	if (sm_kernel_text(kernel, &text, "/proc/%d/comm", shown) && text.size == strnlen(name, LONGEST_KEPT) &&
	    !strncmp(sm_buf_text(&text), name, LONGEST_KEPT))
		return true;
	return sm_kernel_text(kernel, &text, "/proc/%d/cmdline", shown) && *name &&
	       !strcmp(sm_basename(sm_buf_text(&text)), name);
}

/* The kernel asks the same of whoever opens events for it. */
static bool may_attach(int shown)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", shown);
	return readlink(path, (char[1]){ 0 }, 1) >= 0 || (errno != EACCES && errno != EPERM);
}

/* It may have ended since it was listed. */
static struct sm_error *add_if_possible(struct sm_target *target, struct sm_proc_entry process)
{
	if (!may_attach(process.shown)) {
		target->closed_processes++;
		return NULL;
	}

	struct sm_error *error = sm_proc_started(process.shown) ? sm_target_add_process(target, process.id) : NULL;
	if (error && sm_error_kind(error) != SM_ERROR_NOT_FOUND)
		return error;
	sm_error_free(error);
	return NULL;
}

static struct sm_error *add_by_name(const struct sm_kernel *kernel, struct sm_target *target, const char *name)
{
	SM_AUTO_FREE sm_proc_entries processes = { 0 };
	struct sm_proc_entry closed = { 0 };
	size_t found = 0;

	SM_TRY(sm_proc_processes(&processes));
	sm_vec_each (process, &processes) {
		if (process->id == getpid() || !is_called(kernel, process->shown, name) ||
		    !sm_proc_started(process->shown))
			continue;
		found += may_attach(process->shown);
		closed = *process;
		SM_TRY(add_if_possible(target, *process));
	}
	if (!closed.id)
		return sm_error_new(SM_ERROR_NOT_FOUND, "'%s' is not a process id, and no process has that name", name);
	return found ? NULL
		     : sm_target_add_process(target, closed.id); /* so that opening it explains what is lacking */
}

/* Not this process and those that it starts, which a target such as the user's shell has among its own. */
static struct sm_error *add_descendants(struct sm_target *target)
{
	SM_AUTO_FREE sm_proc_entries processes = { 0 };
	SM_SCOPED(sm_map) parents = { 0 };
	SM_SCOPED(sm_map) named = { 0 };
	int self = sm_proc_id(getpid());

	sm_vec_each (thread, &target->threads)
		SM_TRY(sm_map_put(&named, (uint32_t)thread->shown_pid, true));
	SM_TRY(sm_proc_processes(&processes));
	sm_vec_each (process, &processes)
		SM_TRY(sm_map_put(&parents, (uint32_t)process->shown, (uint32_t)sm_proc_parent(process->shown)));
	sm_vec_each (process, &processes) {
		uint64_t at = (uint32_t)process->shown;
		size_t steps = 0; /* an id that was used again may make a circle */

		while (at && at != (uint32_t)self && !sm_map_get(&named, at, false) && steps++ < processes.count)
			at = sm_map_get(&parents, at, 0);
		if (steps && at != (uint32_t)self && sm_map_get(&named, at, false))
			SM_TRY(add_if_possible(target, *process));
	}
	return NULL;
}

static struct sm_error *add_named_threads(const struct sm_kernel *kernel, const struct sm_target_opts *opts,
					  struct sm_target *target)
{
	int id = 0;

	sm_vec_each (text, &opts->pids) {
		if ((*text)[strspn(*text, "-0123456789")]) {
			SM_TRY(add_by_name(kernel, target, *text));
			continue;
		}
		SM_TRY(parse_id(*text, "process", &id));
		SM_TRY(sm_target_add_process(target, id));
	}
	if (target->inherit)
		SM_TRY(add_descendants(target));
	sm_vec_each (text, &opts->tids) {
		SM_TRY(parse_id(*text, "thread", &id));
		SM_TRY(sm_proc_check());

		struct sm_proc_entry process = sm_proc_process_of(id);
		if (!process.id)
			return sm_error_new(SM_ERROR_NOT_FOUND, "there is no thread %d", id);
		SM_TRY(add_thread(target, (struct sm_thread_id){ process.id, id, process.shown, sm_proc_id(id) }));
	}
	return NULL;
}

/* The hierarchy that has the perf_event controller: one of version 1 if it is mounted so, else the unified one. */
static struct sm_error *find_cgroup_root(const struct sm_kernel *kernel, struct sm_buf *root)
{
	SM_SCOPED(sm_buf) mounts = { 0 };
	char *rest;

	kernel->read_file("/proc/mounts", SIZE_MAX, &mounts);
	for (char *line = mounts.data ? strtok_r(mounts.data, "\n", &rest) : NULL; line;
	     line = strtok_r(NULL, "\n", &rest)) {
		strsep(&line, " ");
		const char *place = strsep(&line, " "), *type = strsep(&line, " ");

		if (!line)
			continue;
		if ((!strcmp(type, "cgroup") && strstr(line, "perf_event")) ||
		    (!strcmp(type, "cgroup2") && !root->size)) {
			sm_buf_truncate(root, 0);
			sm_buf_puts(root, place);
		}
	}
	if (!root->size)
		return sm_error_new(SM_ERROR_UNSUPPORTED, "no cgroup file system with perf_event is mounted");
	return NULL;
}

static struct sm_error *open_cgroup(const struct sm_kernel *kernel, const char *name, int *fd)
{
	SM_SCOPED(sm_buf) path = { 0 };

	SM_TRY(find_cgroup_root(kernel, &path));
	if (!strncmp(name, sm_buf_text(&path), path.size))
		name += path.size;
	sm_buf_printf(&path, "/%s", name + strspn(name, "/"));
	SM_TRY(sm_buf_check(&path));
	*fd = open(path.data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return *fd < 0 ? sm_error_system(errno, "cannot open the cgroup %s", path.data) : NULL;
}

static struct sm_error *choose_cpus(const struct sm_kernel *kernel, const char *named, sm_cpus *cpus)
{
	SM_AUTO_FREE sm_cpus online = { 0 };

	if (!named)
		return sm_cpus_online(kernel, cpus);
	SM_TRY(sm_cpus_online(kernel, &online));
	SM_TRY(sm_cpus_parse(named, cpus));
	if (!cpus->count)
		return sm_error_new(SM_ERROR_USAGE, "the list of CPUs is empty");
	sm_vec_each (cpu, cpus)
		if (!sm_cpus_has(&online, *cpu))
			return sm_error_new(SM_ERROR_NOT_FOUND, "CPU %d is not online; the last that is, is %d", *cpu,
					    sm_vec_last(&online));
	return NULL;
}

struct sm_error *sm_target_new(const struct sm_kernel *kernel, const struct sm_target_opts *opts, int command,
			       struct sm_target **out)
{
	SM_AUTO(sm_target) *target = calloc(1, sizeof(*target));
	bool names_threads = opts->pids.count || opts->tids.count;

	SM_TRY_ALLOC(target);
	if (names_threads && (opts->all_cpus || opts->cgroup))
		return sm_error_new(SM_ERROR_USAGE, "-p and -t cannot be combined with -a or a cgroup");
	SM_TRY(choose_cpus(kernel, opts->cpus, &target->cpus));
	target->cpus_matter = opts->cpus;
	if (names_threads) {
		target->kind = SM_TARGET_THREADS;
		target->whole_processes = opts->pids.count;
		target->inherit = !opts->no_inherit && target->whole_processes;
		SM_TRY(add_named_threads(kernel, opts, target));
	} else if (opts->all_cpus || opts->cpus || opts->cgroup) {
		target->kind = SM_TARGET_CPUS;
		target->cpus_matter = true;
		SM_TRY(add_thread(target, (struct sm_thread_id){ .pid = -1, .tid = -1 }));
		if (opts->cgroup) {
			target->open_flags = PERF_FLAG_PID_CGROUP;
			SM_TRY(open_cgroup(kernel, opts->cgroup, &target->threads.items[0].tid));
		}
	} else if (command) {
		target->inherit = !opts->no_inherit;
		target->enable_on_exec = true;
		SM_TRY(add_thread(target, (struct sm_thread_id){ .pid = command, .tid = command }));
	} else {
		return sm_error_new(SM_ERROR_USAGE, "nothing to measure: give a command after --, or -p PID, or -a");
	}
	*out = SM_TAKE(target);
	return NULL;
}

void sm_target_free(struct sm_target *target)
{
	if (!target)
		return;
	if (target->open_flags & PERF_FLAG_PID_CGROUP)
		sm_close_at(&target->threads.items[0].tid);
	sm_vec_clear(&target->threads);
	sm_vec_clear(&target->cpus);
	free(target);
}
