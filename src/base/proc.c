#include "base/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"

#define REMEDY "mount one for this namespace, with 'unshare --mount-proc' or 'mount -t proc proc /proc'"

enum {
	MOST_LEVELS = 33,     /* of nested PID namespaces */
	OPEN_THREAD = O_EXCL, /* PIDFD_THREAD, of Linux 6.9 */
};

/* The numbers of one line in a file of /proc. */
struct ids {
	int count;
	int at[MOST_LEVELS];
};

static struct ids read_ids(const char *path, const char *label)
{
	SM_SCOPED(sm_buf) text = { 0 };
	struct ids ids = { 0 };

	sm_error_free(sm_file_read(path, &text));

	char *at = strstr(sm_buf_text(&text), label);
	for (at = at ? at + strlen(label) : NULL; at && *at == '\t' && ids.count < MOST_LEVELS;)
		ids.at[ids.count++] = (int)strtol(at, &at, 10);
	return ids;
}

/* NSpid and NStgid have an id for each namespace, from that of /proc inwards. */
static int read_status(int shown, const char *label, int level)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", shown);
	return read_ids(path, label).at[level];
}

int sm_proc_inner_id(int shown)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", shown);

	struct ids ids = read_ids(path, "\nNSpid:");
	return ids.count ? ids.at[ids.count - 1] : 0;
}

/* Fields of a stat file, as proc(5) numbers them. */
enum {
	STATE = 3,
	PARENT = 4,
	USER_TIME = 14,
	KERNEL_TIME,
	CHILDREN_USER_TIME,
	CHILDREN_KERNEL_TIME,
	THREADS = 20,
	START_TIME = 22
};

struct stat_line {
	char state; /* 0 if it has gone */
	uint64_t fields[START_TIME + 1];
};

/* Of the thread alone, or of its process. */
static struct stat_line read_stat(int shown, bool of_thread)
{
	SM_SCOPED(sm_buf) text = { 0 };
	struct stat_line line = { 0 };
	char path[48];

	snprintf(path, sizeof(path), of_thread ? "/proc/%1$d/task/%1$d/stat" : "/proc/%d/stat", shown);
	sm_error_free(sm_file_read(path, &text));

	char *rest = strrchr(sm_buf_text(&text), ')');
	if (!rest || strlen(rest) < strlen(") S "))
		return line;
	line.state = rest[2];
	rest += strlen(") S");
	for (int field = STATE + 1; field <= START_TIME; field++)
		line.fields[field] = strtoull(rest, &rest, 10);
	return line;
}

static uint64_t ticks_in_ns(uint64_t ticks)
{
	return ticks * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK));
}

uint64_t sm_proc_started(int shown)
{
	struct stat_line line = read_stat(shown, false);
	struct timespec since_boot;

	if (!line.state || (line.state == 'Z' && line.fields[THREADS] == 1))
		return 0;

	uint64_t now = sm_wall_time_ns();
	clock_gettime(CLOCK_BOOTTIME, &since_boot);
	return now - sm_timespec_ns(since_boot) + ticks_in_ns(line.fields[START_TIME]);
}

int sm_proc_state(int shown)
{
	return read_stat(shown, true).state;
}

int sm_proc_parent(int shown)
{
	return (int)read_stat(shown, true).fields[PARENT];
}

struct sm_proc_times sm_proc_times(int shown)
{
	struct stat_line line = read_stat(shown, false);

	return (struct sm_proc_times){ ticks_in_ns(line.fields[USER_TIME] + line.fields[CHILDREN_USER_TIME]),
				       ticks_in_ns(line.fields[KERNEL_TIME] + line.fields[CHILDREN_KERNEL_TIME]) };
}

bool sm_proc_is_descendant(int shown)
{
	int self = read_ids("/proc/self/status", "\nTgid:").at[0];

	while (shown && shown != self)
		shown = sm_proc_parent(shown);
	return shown;
}

bool sm_proc_mentions(int shown, const char *file, const char *text)
{
	SM_SCOPED(sm_buf) content = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", shown, file);
	sm_error_free(sm_file_read(path, &content));
	return memmem(sm_buf_text(&content), content.size, text, strlen(text));
}

bool sm_proc_catches(int shown, int signal)
{
	SM_SCOPED(sm_buf) status = { 0 };
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", shown);
	sm_error_free(sm_file_read(path, &status));

	const char *line = strstr(sm_buf_text(&status), "\nSigCgt:");
	return line && strtoull(line + strlen("\nSigCgt:"), NULL, 16) >> (signal - 1) & 1;
}

/* How many namespaces below that of /proc this process is, or -1 if /proc does not have it. */
static int own_level(void)
{
	int count = read_ids("/proc/self/status", "\nNSpid:").count;

	return count ? count - 1 : access("/proc/self/status", F_OK);
}

/* Minus errno if there is no pidfd to be had. */
static int ask_pidfd(int id, unsigned flags)
{
	SM_AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_open, id, flags);
	char path[48];

	if (fd < 0)
		return -errno;
	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);

	int shown = read_ids(path, "\nPid:").at[0];
	return SM_MAX(shown, 0);
}

struct sm_error *sm_proc_check(void)
{
	int level = own_level();

	if (level < 0)
		return sm_error_new(
			SM_ERROR_UNSUPPORTED,
			"cannot find running processes, as /proc is not mounted or belongs to a PID namespace "
			"that this process is not in; " REMEDY);
	if (level && ask_pidfd(getpid(), 0) <= 0)
		return sm_error_new(
			SM_ERROR_UNSUPPORTED,
			"cannot find running processes, as /proc belongs to an outer PID namespace and this "
			"kernel or sandbox has no pidfd_open (Linux 5.3) to translate their ids; " REMEDY);
	return NULL;
}

static int is_numbered(const struct dirent *entry)
{
	return isdigit((uint8_t)entry->d_name[0]);
}

static struct sm_error *list(const char *path, bool has_strangers, sm_proc_entries *entries)
{
	SM_AUTO_FREE struct dirent **names = NULL;
	struct sm_error *error = NULL;
	int level = own_level(), count = scandir(path, &names, is_numbered, versionsort);

	if (count < 0)
		return errno == ENOENT || errno == ESRCH ? NULL : sm_error_system(errno, "cannot list %s", path);
	for (int i = 0; i < count; i++) {
		int shown = (int)strtol(names[i]->d_name, NULL, 10);
		int id = level > 0 ? read_status(shown, "\nNSpid:", level) : shown;

		/* A process of a namespace beside ours has an id at our level too. */
		if (!error && id && (!level || !has_strangers || ask_pidfd(id, 0) == shown))
			error = sm_vec_push(entries, (struct sm_proc_entry){ id, shown });
		free(names[i]);
	}
	return error;
}

struct sm_error *sm_proc_threads(int shown, sm_proc_entries *threads)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", shown);
	return list(path, false, threads);
}

struct sm_error *sm_proc_processes(sm_proc_entries *processes)
{
	SM_TRY(sm_proc_check());
	return list("/proc", true, processes);
}

static int search_thread(int tid)
{
	SM_AUTO_FREE sm_proc_entries processes = { 0 };
	SM_AUTO_FREE sm_proc_entries threads = { 0 };

	sm_error_free(sm_proc_processes(&processes));
	sm_vec_each (process, &processes)
		sm_error_free(sm_proc_threads(process->shown, &threads));
	sm_vec_each (thread, &threads)
		if (thread->id == tid)
			return thread->shown;
	return 0;
}

int sm_proc_id(int id)
{
	int level = own_level();

	if (level < 0 || id <= 0)
		return 0;
	if (!level)
		return id;

	int shown = ask_pidfd(id, 0);
	if (shown < 0 && shown != -ESRCH) /* not the first thread of its process */
		shown = ask_pidfd(id, OPEN_THREAD);
	return shown == -EINVAL ? search_thread(id) : SM_MAX(shown, 0);
}

struct sm_proc_entry sm_proc_process_of(int tid)
{
	int level = own_level(), thread = sm_proc_id(tid), shown = read_status(thread, "\nTgid:", 0);
	int id = level > 0 ? read_status(thread, "\nNStgid:", level) : shown;

	return (struct sm_proc_entry){ id, id ? shown : 0 };
}
