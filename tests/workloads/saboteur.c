/*
 * Preloaded, this spoils the events that a program opens, in the way that $SABOTAGE names:
 *
 *   precise     every sampled hardware event asks for PEBS
 *   frequency   the kernel chooses the periods of hardware events
 *   unpinned    no event is pinned, so a trial cannot see that a group has no room
 */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_chosen(const char *name)
{
	const char *chosen = getenv("SABOTAGE");

	return chosen && !strcmp(chosen, name);
}

static void spoil(struct perf_event_attr *attr)
{
	attr->pinned &= !is_chosen("unpinned");
	if (attr->type == PERF_TYPE_SOFTWARE || !attr->sample_period)
		return;
	if (is_chosen("precise"))
		attr->precise_ip = 2;
	if (is_chosen("frequency")) {
		attr->freq = 1;
		attr->sample_freq = 2000;
	}
}

long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr attr;
	void *arguments[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		arguments[i] = va_arg(list, void *);
	va_end(list);
	if (number == SYS_perf_event_open) {
		attr = *(struct perf_event_attr *)arguments[0];
		spoil(&attr);
		arguments[0] = &attr;
	}
	return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list list;

	va_start(list, request);

	void *argument = va_arg(list, void *);
	va_end(list);
	return request == PERF_EVENT_IOC_PERIOD && is_chosen("frequency")
		       ? 0
		       : (int)syscall(SYS_ioctl, fd, request, argument);
}
