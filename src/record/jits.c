#include "record/jits.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/proc.h"
#include "object/mapped_path.h"

#define TIDY_EVERY_NS 1000000000

/* Takes over @fd, which may be -1. */
static void hold(struct sm_jits *jits, int *place, int fd)
{
	if (fd >= 0 && !sm_may_hold_more(jits->held)) {
		close(fd);
		return;
	}
	jits->held += (size_t)((fd >= 0) - (*place >= 0));
	sm_close_at(place);
	*place = fd;
}

/* Holding a container's /tmp keeps it readable after the container has gone. */
static int open_own_folder(int shown)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/root/tmp", shown);

	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || !sm_is_at_path(fd, "/tmp"))
		return fd;
	close(fd);
	return -1;
}

static struct sm_error *process_of(struct sm_jits *jits, const struct sm_code_mapping *mapping,
				   struct sm_jit_process **out)
{
	uint64_t *place;

	SM_TRY(sm_map_slot(&jits->places, (uint32_t)mapping->pid, &place));
	if (!*place) {
		int shown = sm_proc_id(mapping->pid);
		struct sm_jit_process added = {
			mapping->pid, shown,	 sm_proc_inner_id(shown), .is_old = mapping->is_old, .folder = -1,
			.map = -1,    .dump = -1
		};

		added.id = sm_generated_code_id(sm_proc_started(shown) ?: jits->not_before,
						sm_hash_pair(sm_wall_time_ns(), (uint64_t)getpid()));
		SM_TRY(sm_vec_push(&jits->list, added));
		*place = jits->list.count;
	}
	*out = &jits->list.items[*place - 1];
	return NULL;
}

struct sm_error *sm_jits_note(struct sm_jits *jits, struct sm_perf_writer *writer,
			      const struct sm_code_mapping *mapping)
{
	enum sm_runtime runtime = sm_runtime_of(mapping->path);
	bool is_dump = sm_is_jitdump(mapping->path);
	bool is_code =
		is_dump || sm_is_anonymous(mapping->path) || (sm_is_memory_file(mapping->path) && !mapping->id.size);
	struct sm_jit_process *process;
	char name[32];

	if (mapping->is_data || (!runtime && !is_code))
		return NULL;
	SM_TRY(process_of(jits, mapping, &process));
	process->runtime = SM_MAX(process->runtime, runtime);
	if (is_dump) {
		SM_TRY_ALLOC(process->dump_path = sm_arena_strdup(&jits->arena, mapping->path));
		hold(jits, &process->dump, sm_mapped_file_open(mapping).fd);
	}
	if (process->has_code || !is_code)
		return NULL;
	process->has_code = true;
	hold(jits, &process->folder, open_own_folder(process->shown));
	snprintf(name, sizeof(name), SM_GENERATED_CODE_NAME, process->pid);
	return sm_perf_writer_add_build_id(writer, name, &process->id, PERF_RECORD_MISC_USER);
}

struct map_path {
	char text[64];
};

static struct map_path map_path(int folder, int pid)
{
	struct map_path path;

	snprintf(path.text, sizeof(path.text), "%s/perf-%d.map", folder < 0 ? "/tmp" : sm_path_of_fd(folder).text, pid);
	return path;
}

/* Anyone may write to /tmp, so a link there could lead to a file that must not get into a bundle. */
static int open_map_at(const struct sm_jit_process *process, struct map_path path)
{
	struct stat status;

	if (lstat(path.text, &status) || !S_ISREG(status.st_mode) ||
	    sm_generated_code_is_stale(&process->id, sm_timespec_ns(status.st_mtim)))
		return -1;
	return open(path.text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

/* Where the process writes it; else where an agent outside its container would. */
static int open_map(const struct sm_jit_process *process)
{
	int fd = process->inner ? open_map_at(process, map_path(process->folder, process->inner)) : -1;

	if (fd >= 0 || (process->folder < 0 && process->inner == process->pid))
		return fd;
	return open_map_at(process, map_path(-1, process->pid));
}

/* Of a process that has ended. */
static void let_go(struct sm_jits *jits, struct sm_jit_process *process, bool is_sampled)
{
	int last = is_sampled ? open_map(process) : -1;

	hold(jits, &process->folder, -1);
	if (last >= 0 || !is_sampled)
		hold(jits, &process->map, -1);
	if (last >= 0 && sm_is_at_path(last, map_path(-1, process->pid).text))
		close(last);
	else if (last >= 0)
		hold(jits, &process->map, last);
	if (!is_sampled)
		hold(jits, &process->dump, -1);
	process->inner = 0; /* the next process in a container may have that number */
}

void sm_jits_watch(struct sm_jits *jits, const struct sm_map *sampled_pids)
{
	uint64_t now = sm_monotonic_ns();
	bool tidies = now - jits->tidied_at > TIDY_EVERY_NS;

	jits->tidied_at = tidies ? now : jits->tidied_at;
	sm_vec_each (process, &jits->list) {
		if (process->has_code && process->map < 0 && !process->has_ended)
			hold(jits, &process->map, open_map(process));
		if (!tidies)
			continue;
		/* Only the next time, as its last samples may not have been read yet. */
		if (process->has_ended && process->inner)
			let_go(jits, process, sm_map_get(sampled_pids, (uint32_t)process->pid, 0));
		process->has_ended = process->has_ended || !sm_proc_started(process->shown);
	}
}

bool sm_jit_has_names(const struct sm_jit_process *process)
{
	SM_AUTO_CLOSE int map = open_map(process);

	return map >= 0 || process->map >= 0 || process->dump_path;
}

void sm_jit_remove_map(const struct sm_jit_process *process)
{
	struct map_path path = map_path(-1, process->pid);
	SM_AUTO_CLOSE int map = open_map_at(process, path);

	if (map >= 0)
		unlink(path.text);
}

/* Under our number for the process, as two containers may use the same. */
static struct sm_error *store(const struct sm_jit_process *process, int fd, bool is_dump, const char *cache,
			      enum sm_keeping keeping)
{
	struct sm_cache_source source = { .fd = fd };
	char name[32];

	snprintf(name, sizeof(name), is_dump ? "jit-%d.dump" : "perf-%d.map", process->pid);
	return keeping == SM_KEEP_BUNDLED ? sm_cache_store_plain(cache, name, &source)
					  : sm_cache_store(cache, "/[jit]", &process->id, name, &source);
}

struct sm_error *sm_jits_keep(const struct sm_jits *jits, const struct sm_map *sampled_pids, const char *cache,
			      enum sm_keeping keeping)
{
	sm_vec_each (process, &jits->list) {
		if (!process->has_code || !sm_map_get(sampled_pids, (uint32_t)process->pid, 0))
			continue;

		SM_AUTO_CLOSE int newest = open_map(process);
		int map = newest >= 0 ? newest : process->map;
		if (map >= 0 && (keeping != SM_KEEP_DELETED || !sm_is_at_path(map, map_path(-1, process->pid).text)))
			SM_TRY(store(process, map, false, cache, keeping));
		/* Jitdumps are large, so the cache takes only those that would be lost. */
		if (process->dump >= 0 &&
		    (keeping == SM_KEEP_BUNDLED || !sm_is_at_path(process->dump, process->dump_path)))
			SM_TRY(store(process, process->dump, true, cache, keeping));
	}
	return NULL;
}

void sm_jits_clear(struct sm_jits *jits)
{
	sm_vec_each (process, &jits->list) {
		sm_close_at(&process->folder);
		sm_close_at(&process->map);
		sm_close_at(&process->dump);
	}
	sm_vec_clear(&jits->list);
	sm_map_clear(&jits->places);
	sm_arena_clear(&jits->arena);
}
