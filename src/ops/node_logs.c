#include "ops/node_logs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/file.h"
#include "base/proc.h"

struct sm_node_logs sm_node_logs_of(const struct sm_jit_process *process)
{
	int shown = process->shown;
	bool is_known = sm_proc_started(shown);

	return (struct sm_node_logs){
		.folder = open(".", O_PATH | O_CLOEXEC),
		.inner = process->inner ?: process->pid,
		.may_be_wanted = !is_known || sm_proc_mentions(shown, "cmdline", "--prof") ||
				 sm_proc_mentions(shown, "cmdline", "--log"),
	};
}

/* Whether it has been written, and has nothing of what V8's own profiler or its logging options put there. */
static bool is_plainly_unwanted(int folder, const char *name)
{
	static const char *const signs[] = { "\nprofiler,", "\ncode-creation,", "\nmap,", "\nfunction,",
					     "\ntimer-event" };
	SM_SCOPED(sm_buf) path = { 0 };
	SM_SCOPED(sm_mapped) log = { 0 };

	sm_buf_printf(&path, "%s/%s", sm_path_of_fd(folder).text, name);
	sm_error_free(sm_file_map(sm_buf_text(&path), &log));
	for (size_t i = 0; log.size && i < SM_COUNT(signs); i++)
		if (memmem(log.bytes, log.size, signs[i], strlen(signs[i])))
			return false;
	return log.size;
}

static void sweep(const struct sm_node_logs *logs)
{
	DIR *folder = opendir(sm_path_of_fd(logs->folder).text);
	char pattern[48];

	if (!folder)
		return;
	snprintf(pattern, sizeof(pattern), "isolate-0x*-%d-v8.log", logs->inner);
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (!fnmatch(pattern, entry->d_name, 0) &&
		    (!logs->may_be_wanted || is_plainly_unwanted(logs->folder, entry->d_name)))
			unlinkat(logs->folder, entry->d_name, 0);
	closedir(folder);
}

void sm_node_logs_watch(struct sm_node_logs *logs, const struct sm_jit_process *process)
{
	char path[32];

	if (process->has_ended)
		sm_node_logs_finish(logs);
	if (logs->folder < 0)
		return;
	snprintf(path, sizeof(path), "/proc/%d/cwd", process->shown);

	int moved = sm_is_at_path(logs->folder, path) ? -1 : open(path, O_PATH | O_CLOEXEC);
	if (moved >= 0) {
		sm_node_logs_finish(logs);
		logs->folder = moved;
	}
	/* The log is opened just before the map. It goes at once, as the command may list or pack its folder. */
	if (process->map >= 0 && !logs->is_swept && !logs->may_be_wanted) {
		logs->is_swept = true;
		sweep(logs);
	}
}

void sm_node_logs_finish(struct sm_node_logs *logs)
{
	sweep(logs);
	sm_close_at(&logs->folder);
	logs->folder = -1;
}
