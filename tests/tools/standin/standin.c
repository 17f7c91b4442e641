/* The system calls: files, opening and counting. */
#include "standin.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define STEP_NS 1000000000

struct event events[MOST_FDS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char **lines;
static size_t line_count;

FILE *open_own(const char *name, const char *mode)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", getenv("STANDIN"), name);
	return fopen(path, mode);
}

static void load_script(void)
{
	FILE *script = open_own("script", "re");
	size_t room = 0;
	char *line = NULL;

	for (; getline(&line, &room, script) > 0; line = NULL) {
		line[strcspn(line, "\n")] = 0;
		lines = realloc(lines, (line_count + 1) * sizeof(*lines));
		lines[line_count++] = line;
	}
	free(line);
	fclose(script);
}

const char *script_next(size_t *line, const char *word)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	size_t length = strlen(word);

	pthread_once(&once, load_script);
	while (*line < line_count) {
		const char *text = lines[(*line)++];

		if (!strncmp(text, word, length) && text[length] == ' ')
			return text + length + 1;
	}
	return NULL;
}

bool script_names(const char **text, const struct perf_event_attr *attr)
{
	char *end;
	uint64_t type = strtoull(*text, &end, 0), config = strtoull(end + 1, &end, 0);

	*text = end;
	return type == attr->type && config == attr->config;
}

static long setting(const char *word)
{
	return atol(script_next(&(size_t){ 0 }, word));
}

/* The rest of the line about @attr, or NULL. */
static const char *rule(const char *word, const struct perf_event_attr *attr)
{
	const char *text;

	for (size_t line = 0; (text = script_next(&line, word));)
		if (script_names(&text, attr))
			return text;
	return NULL;
}

static bool is_event(int fd)
{
	return fd >= 0 && fd < MOST_FDS && events[fd].is_open;
}

static bool is_member(int fd, int leader)
{
	return events[fd].is_open && events[fd].leader == leader;
}

static bool takes_counter(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && !rule("fixed", attr);
}

static int group_refusal(const struct perf_event_attr *attr, int pid, int cpu, int leader)
{
	long taken = takes_counter(attr);

	if (rule("needs-slots", attr) && (leader < 0 || !rule("slots", &events[leader].attr)))
		return EINVAL;
	if (leader < 0)
		return 0;
	if (!is_event(leader))
		return EBADF;
	if (events[leader].pid != pid || events[leader].cpu != cpu || events[leader].attr.inherit != attr->inherit)
		return EINVAL;
	if (attr->pinned || attr->exclusive)
		return EINVAL;
	if (rule("needs-slots", attr) && (attr->sample_period || events[leader].attr.sample_period))
		return EINVAL;
	for (int fd = 0; fd < MOST_FDS; fd++)
		taken += is_member(fd, leader) && takes_counter(&events[fd].attr);
	return taken > setting("counters") ? EINVAL : 0;
}

/* Without levels of their own, branch records take those of the event. */
static bool has_privileged_branches(const struct perf_event_attr *attr)
{
	uint64_t levels = attr->branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL;

	if (!(attr->sample_type & PERF_SAMPLE_BRANCH_STACK))
		return false;
	return levels ? levels != PERF_SAMPLE_BRANCH_USER : !attr->exclude_kernel || !attr->exclude_hv;
}

static int refusal(const struct perf_event_attr *attr, int pid, int cpu, int leader)
{
	bool is_software = attr->type == PERF_TYPE_SOFTWARE;
	long paranoid = setting("privileged") ? -1 : setting("paranoid");
	const char *text = rule("refuse", attr);

	if (paranoid > 2 || (paranoid > 1 && !attr->exclude_kernel) || (paranoid > 0 && pid == -1))
		return EACCES;
	if (paranoid > 1 && has_privileged_branches(attr))
		return EACCES;
	if (text)
		return atoi(text);
	if (!is_software && !rule("count", attr) && !setting("any-event"))
		return ENOENT;
	if (attr->sample_period && rule("cannot-sample", attr))
		return EOPNOTSUPP;
	if (!is_software && !attr->exclude_guest && setting("needs-exclude-guest"))
		return EOPNOTSUPP;
	if (attr->precise_ip && setting("ibs") &&
	    (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv || attr->exclude_guest))
		return EINVAL;
	if (!is_software && attr->precise_ip > (attr->sample_period ? setting("precise") : 0))
		return EOPNOTSUPP;
	if ((attr->sample_type & PERF_SAMPLE_BRANCH_STACK) && (is_software || !setting("branches")))
		return EOPNOTSUPP;
	return group_refusal(attr, pid, cpu, leader);
}

static void log_open(const struct perf_event_attr *attr, int pid, int cpu, int leader, uint64_t id, int errnum)
{
	FILE *log = open_own("log", "ae");

	if (!log)
		return;
	fprintf(log, "%lu %lu %d %d %d ", id, is_event(leader) ? events[leader].id : id, pid, cpu, errnum);
	for (size_t i = 0; i < sizeof(*attr); i++)
		fprintf(log, "%02x", ((const uint8_t *)attr)[i]);
	fputc('\n', log);
	fclose(log);
}

static long open_event(const struct perf_event_attr *attr, int pid, int cpu, int leader)
{
	static uint64_t last_id;

	pthread_mutex_lock(&lock);
	int errnum = refusal(attr, pid, cpu, leader), fd = errnum ? -1 : memfd_create("event", MFD_CLOEXEC);
	if (!errnum && (fd < 0 || fd >= MOST_FDS || ftruncate(fd, 1L << 32)))
		errnum = EMFILE;
	log_open(attr, pid, cpu, leader, ++last_id, errnum);
	if (!errnum)
		events[fd] = (struct event){ .is_open = true,
					     .is_enabled = !attr->disabled || attr->enable_on_exec,
					     .attr = *attr,
					     .pid = pid,
					     .cpu = cpu,
					     .leader = leader < 0 ? fd : leader,
					     .output = fd,
					     .id = last_id };
	pthread_mutex_unlock(&lock);
	errno = errnum;
	return errnum ? -1 : fd;
}

/* Time passes when a running counter is read or stopped. In a recording the samples do the counting. */
static void advance(int fd)
{
	struct event *event = &events[fd];
	const char *text = rule("count", &event->attr);
	double share = 1;
	unsigned long value = 0;

	if (!event->is_enabled || !events[event->leader].is_enabled || event->has_played)
		return;
	if (text)
		sscanf(text, "%lu %lf", &value, &share);
	event->value += (uint64_t)((double)value * share);
	event->enabled += STEP_NS;
	event->running += (uint64_t)(STEP_NS * share);
}

static void advance_group(int leader)
{
	for (int fd = 0; fd < MOST_FDS; fd++)
		if (is_member(fd, leader))
			advance(fd);
}

static uint64_t *put_times(const struct event *event, uint64_t *at)
{
	if (event->attr.read_format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		*at++ = event->enabled;
	if (event->attr.read_format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		*at++ = event->running;
	return at;
}

static uint64_t *put_id(const struct event *event, uint64_t format, uint64_t *at)
{
	if (format & PERF_FORMAT_ID)
		*at++ = event->id;
	if (format & PERF_FORMAT_LOST)
		*at++ = 0;
	return at;
}

size_t put_reading(int fd, uint64_t *words)
{
	const struct event *event = &events[fd];
	uint64_t format = event->attr.read_format, last = 0, *at;

	if (!(format & PERF_FORMAT_GROUP)) {
		words[0] = event->value;
		return (size_t)(put_id(event, format, put_times(event, words + 1)) - words);
	}
	at = put_times(&events[event->leader], words + 1);
	for (words[0] = 0;; words[0]++) { /* in the order in which they were opened */
		const struct event *next = NULL;

		for (int member = 0; member < MOST_FDS; member++)
			if (is_member(member, event->leader) && events[member].id > last &&
			    (!next || events[member].id < next->id))
				next = &events[member];
		if (!next)
			return (size_t)(at - words);
		*at = next->value;
		at = put_id(next, format, at + 1);
		last = next->id;
	}
}

static ssize_t read_event(int fd, void *into, size_t size)
{
	uint64_t words[1024];
	bool is_first = !events[fd].was_read;

	events[fd].was_read = true;
	if (is_first && rule("child-exits", &events[fd].attr))
		return errno = ECHILD, -1;
	pthread_mutex_lock(&lock);
	if (events[fd].attr.read_format & PERF_FORMAT_GROUP)
		advance_group(events[fd].leader);
	else
		advance(fd);

	size_t needed = put_reading(fd, words) * sizeof(*words);
	pthread_mutex_unlock(&lock);
	if (needed > size)
		return errno = ENOSPC, -1;
	memcpy(into, words, needed);
	return (ssize_t)needed;
}

long syscall(long number, ...)
{
	long a[6];
	va_list args;

	va_start(args, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(args, long);
	va_end(args);
	if (number == SYS_read && is_event((int)a[0]))
		return read_event((int)a[0], (void *)a[1], (size_t)a[2]);
	if (number == SYS_perf_event_open)
		return open_event((const void *)a[0], (int)a[1], (int)a[2], (int)a[3]);
	return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static void control(int fd, unsigned long request, unsigned long argument)
{
	if (request == PERF_EVENT_IOC_DISABLE && events[fd].is_enabled) {
		play_script();
		advance_group(fd);
	}
	for (int other = 0; other < MOST_FDS; other++) {
		if (other != fd && !((argument & PERF_IOC_FLAG_GROUP) && is_member(other, events[fd].leader)))
			continue;
		if (request == PERF_EVENT_IOC_RESET)
			events[other].value = 0;
		else
			events[other].is_enabled = request == PERF_EVENT_IOC_ENABLE;
	}
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list args;

	va_start(args, request);
	unsigned long argument = va_arg(args, unsigned long);
	va_end(args);
	if (!is_event(fd))
		return REAL(ioctl)(fd, request, argument);
	pthread_mutex_lock(&lock);
	if (request == PERF_EVENT_IOC_ID)
		*(uint64_t *)argument = events[fd].id;
	else if (request == PERF_EVENT_IOC_SET_OUTPUT)
		events[fd].output = events[argument].output;
	else if (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE ||
		 request == PERF_EVENT_IOC_RESET)
		control(fd, request, argument);
	pthread_mutex_unlock(&lock);
	return 0;
}

void *mmap64(void *hint, size_t size, int protection, int flags, int fd, off64_t offset)
{
	if (is_event(fd) && size > (size_t)setting("lockable"))
		return errno = EPERM, MAP_FAILED;
	/* Stricter than the kernel, which lets a redirected event map an AUX area but then miscounts its mappings. */
	if (is_event(fd) && offset && !events[fd].page)
		return errno = EINVAL, MAP_FAILED;

	void *at = REAL(mmap64)(hint, size, protection | (is_event(fd) && offset ? PROT_WRITE : 0), flags, fd, offset);
	if (!is_event(fd) || at == MAP_FAILED)
		return at;
	if (offset) {
		events[fd].aux = at;
		events[fd].overwrites = !(protection & PROT_WRITE);
	} else if (protection & PROT_WRITE) {
		struct perf_event_mmap_page *page = events[fd].page = at;

		page->data_offset = (uint64_t)getpagesize();
		page->data_size = size - page->data_offset;
		page->cap_user_time = page->cap_user_time_zero = 1;
		page->time_mult = 1; /* a tick is a nanosecond */
	}
	return at;
}

/* No event ever wakes its reader; the samples are there when it looks. */
int poll(struct pollfd *fds, nfds_t count, int timeout)
{
	bool has_events = false;

	for (nfds_t i = 0; i < count; i++) {
		if (is_event(fds[i].fd)) {
			has_events = true;
			fds[i].events = 0;
		}
	}
	if (has_events)
		play_script();
	return REAL(poll)(fds, count, timeout);
}

int close(int fd)
{
	if (is_event(fd))
		events[fd].is_open = false;
	return REAL(close)(fd);
}

static const char *redirect(const char *path, char *space)
{
	static const char *const replaced[] = { "/sys/bus/event_source/", "/sys/devices/system/cpu/", "/proc/cpuinfo",
						"/sys/kernel/tracing/" };

	if (strncmp(path, "/sys/", 5) != 0 && strncmp(path, "/proc/", 6) != 0)
		return path;
	snprintf(space, PATH_MAX, "%s/root%s", getenv("STANDIN"), path);
	for (size_t i = 0; i < sizeof(replaced) / sizeof(*replaced); i++)
		if (!strncmp(path, replaced[i], strlen(replaced[i])))
			return space;
	return access(space, F_OK) ? path : space;
}

int open64(const char *path, int flags, ...)
{
	char space[PATH_MAX];
	va_list args;

	va_start(args, flags);
	mode_t mode = va_arg(args, mode_t);
	va_end(args);
	return REAL(open64)(redirect(path, space), flags, mode);
}

DIR *opendir(const char *path)
{
	char space[PATH_MAX];

	return REAL(opendir)(redirect(path, space));
}

int uname(struct utsname *name)
{
	int result = REAL(uname)(name);

	snprintf(name->machine, sizeof(name->machine), "%s", script_next(&(size_t){ 0 }, "arch"));
	return result;
}
