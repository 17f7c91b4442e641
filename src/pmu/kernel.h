/* The one way to the kernel's counters, and to the files that describe them. */
#pragma once

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/utsname.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/vec.h"

/** Each function does what its system call does, but returns a failure as minus errno. All are thread-safe. */
struct sm_kernel {
	/** perf_event_open; the descriptor closes on exec. */
	int (*open)(const struct perf_event_attr *attr, int pid, int cpu, int group_fd, unsigned long flags);
	ssize_t (*read)(int fd, void *into, size_t size);
	int (*ioctl)(int fd, unsigned long request, unsigned long argument);
	/** A shared mapping of an event's buffer. */
	int (*map)(int fd, size_t size, uint64_t offset, bool writable, void **at);
	void (*unmap)(void *at, size_t size);
	int (*poll)(struct pollfd *fds, size_t count, int timeout_ms);
	void (*close)(int fd);
	/** Appends a file of /sys or /proc; it may stop once it has @limit bytes. */
	int (*read_file)(const char *path, size_t limit, struct sm_buf *content);
	/** Appends a directory's entries in byte order, without those that start with a dot. */
	int (*list)(const char *path, struct sm_arena *arena, sm_names *names);
	int (*uname)(struct utsname *name);
};

/** The running kernel. */
const struct sm_kernel *sm_kernel_host(void);

/** Replaces @text by the file whose path is formatted, without its final white space. False if it cannot be read. */
SM_PRINTF(3, 4) bool sm_kernel_text(const struct sm_kernel *kernel, struct sm_buf *text, const char *format, ...);

/** The number, decimal or 0x, that such a file starts with, or @otherwise. */
SM_PRINTF(3, 4) int64_t sm_kernel_number(const struct sm_kernel *kernel, int64_t otherwise, const char *format, ...);

/** perf_event_open. Adds `exclude_guest` for a PMU that cannot do without it, as Apple's cannot. */
int sm_attr_open(const struct sm_kernel *kernel, struct perf_event_attr attr, int pid, int cpu, int group_fd,
		 unsigned long flags);

/** Opens and closes @attr as it is, but disabled. Returns 0 or minus errno. */
int sm_attr_probe_on(const struct sm_kernel *kernel, struct perf_event_attr attr, int pid, int cpu);

/** The same for this thread. */
static inline int sm_attr_probe(const struct sm_kernel *kernel, struct perf_event_attr attr)
{
	return sm_attr_probe_on(kernel, attr, 0, -1);
}

/** Closes *@fd if it is open, and makes it -1. */
static inline void sm_kernel_close(const struct sm_kernel *kernel, int *fd)
{
	if (*fd >= 0)
		kernel->close(*fd);
	*fd = -1;
}

/** Reads an event. Waits out the ECHILD that the kernel answers while a child that inherited its group is exiting. */
ssize_t sm_kernel_read_counts(const struct sm_kernel *kernel, int fd, void *into, size_t size);
