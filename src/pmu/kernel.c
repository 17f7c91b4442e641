#include "pmu/kernel.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { LONGEST_TEXT = 1 << 16 };

static long or_errno(long result)
{
	return result < 0 ? -errno : result;
}

static int host_open(const struct perf_event_attr *attr, int pid, int cpu, int group_fd, unsigned long flags)
{
	struct perf_event_attr copy = *attr; /* the kernel writes to it on E2BIG */

	return (int)or_errno(syscall(SYS_perf_event_open, &copy, pid, cpu, group_fd, flags | PERF_FLAG_FD_CLOEXEC));
}

/* Not read(), which is a cancellation point, and costs more instructions once a process has a second thread. */
static ssize_t host_read(int fd, void *into, size_t size)
{
	return or_errno(TEMP_FAILURE_RETRY(syscall(SYS_read, fd, into, size)));
}

static int host_ioctl(int fd, unsigned long request, unsigned long argument)
{
	return (int)or_errno(ioctl(fd, request, argument));
}

static int host_map(int fd, size_t size, uint64_t offset, bool writable, void **at)
{
	void *mapped = mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, (off_t)offset);

	if (mapped == MAP_FAILED)
		return -errno;
	*at = mapped;
	return 0;
}

static void host_unmap(void *at, size_t size)
{
	munmap(at, size);
}

static int host_poll(struct pollfd *fds, size_t count, int timeout_ms)
{
	return (int)or_errno(poll(fds, count, timeout_ms));
}

static void host_close(int fd)
{
	close(fd);
}

static int host_read_file(const char *path, size_t limit, struct sm_buf *content)
{
	SM_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char chunk[4096];

	if (fd < 0)
		return -errno;
	for (size_t done = 0; done < limit && !content->failed;) {
		ssize_t got = host_read(fd, chunk, sizeof(chunk));

		if (got <= 0)
			return (int)got;
		sm_buf_add(content, chunk, (size_t)got);
		done += (size_t)got;
	}
	return content->failed ? -ENOMEM : 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int host_list(const char *path, struct sm_arena *arena, sm_names *names)
{
	DIR *directory = opendir(path);
	size_t first = names->count;
	int result = 0;

	if (!directory)
		return -errno;
	for (const struct dirent *entry; !result && (entry = readdir(directory));) {
		if (entry->d_name[0] == '.')
			continue;

		const char *name = sm_arena_strdup(arena, entry->d_name);
		SM_AUTO(sm_error) *error = name ? sm_vec_push(names, name) : sm_error_no_memory();
		result = error ? -ENOMEM : 0;
	}
	closedir(directory);
	if (names->count > first)
		qsort(names->items + first, names->count - first, sizeof(*names->items), compare_names);
	return result;
}

static int host_uname(struct utsname *name)
{
	return (int)or_errno(uname(name));
}

const struct sm_kernel *sm_kernel_host(void)
{
	static const struct sm_kernel host = {
		.open = host_open,
		.read = host_read,
		.ioctl = host_ioctl,
		.map = host_map,
		.unmap = host_unmap,
		.poll = host_poll,
		.close = host_close,
		.read_file = host_read_file,
		.list = host_list,
		.uname = host_uname,
	};

	return &host;
}

SM_PRINTF(3, 0)
static bool read_text(const struct sm_kernel *kernel, struct sm_buf *text, const char *format, va_list args)
{
	char path[PATH_MAX];

	sm_buf_truncate(text, 0);
	if (vsnprintf(path, sizeof(path), format, args) >= (int)sizeof(path) ||
	    kernel->read_file(path, LONGEST_TEXT, text) < 0)
		return false;
	while (text->size && isspace((uint8_t)text->data[text->size - 1]))
		sm_buf_truncate(text, text->size - 1);
	return true;
}

bool sm_kernel_text(const struct sm_kernel *kernel, struct sm_buf *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	bool found = read_text(kernel, text, format, args);
	va_end(args);
	return found;
}

int64_t sm_kernel_number(const struct sm_kernel *kernel, int64_t otherwise, const char *format, ...)
{
	SM_SCOPED(sm_buf) text = { 0 };
	va_list args;
	char *end;

	va_start(args, format);
	bool found = read_text(kernel, &text, format, args);
	va_end(args);

	int64_t value = strtoll(sm_buf_text(&text), &end, 0);
	return found && end != sm_buf_text(&text) ? value : otherwise;
}

int sm_attr_open(const struct sm_kernel *kernel, struct perf_event_attr attr, int pid, int cpu, int group_fd,
		 unsigned long flags)
{
	attr.size = sizeof(attr);

	int fd = kernel->open(&attr, pid, cpu, group_fd, flags);
	if (fd != -EOPNOTSUPP || attr.exclude_guest || attr.exclude_host)
		return fd;
	attr.exclude_guest = 1;

	int host_only = kernel->open(&attr, pid, cpu, group_fd, flags);
	return host_only >= 0 || group_fd >= 0 ? host_only : fd;
}

int sm_attr_probe_on(const struct sm_kernel *kernel, struct perf_event_attr attr, int pid, int cpu)
{
	attr.disabled = 1;

	int fd = sm_attr_open(kernel, attr, pid, cpu, -1, 0);
	if (fd >= 0)
		kernel->close(fd);
	return SM_MIN(fd, 0);
}

ssize_t sm_kernel_read_counts(const struct sm_kernel *kernel, int fd, void *into, size_t size)
{
	ssize_t got = kernel->read(fd, into, size);

	for (int tries = 0; got == -ECHILD && tries < 1000; tries++) {
		usleep(1000);
		got = kernel->read(fd, into, size);
	}
	return got;
}
