#include "perfdata/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

static struct sm_error *open_temporary(struct sm_perf_destination *destination)
{
	const char *path = destination->path;
	SM_SCOPED(sm_buf) temporary = { 0 };

	sm_buf_printf(&temporary, "%.*s.stackmeter-XXXXXX", (int)(sm_basename(path) - path), path);
	SM_TRY(sm_buf_check(&temporary));
	destination->fd = mkostemp(temporary.data, O_CLOEXEC);
	if (destination->fd < 0)
		return sm_error_system(errno, "cannot write %s", destination->name);
	destination->temporary = SM_TAKE(temporary.data);
	return NULL;
}

struct sm_error *sm_perf_destination_open(const char *path, struct sm_perf_destination *destination)
{
	struct stat status;
	bool exists = !stat(path, &status);

	*destination = (struct sm_perf_destination){ .fd = -1, .name = path, .is_stream = true };
	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout")) {
		destination->name = "standard output";
		destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (!*path || (exists && (!S_ISREG(status.st_mode) || sm_starts_with(path, "/dev/fd/")))) {
		destination->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else {
		destination->is_stream = false;
		SM_TRY_ALLOC(destination->path = exists ? realpath(path, NULL) : strdup(path));
		return open_temporary(destination);
	}
	if (destination->fd < 0)
		return sm_error_system(errno, "cannot write %s", destination->name);
	if (isatty(destination->fd))
		return sm_error_new(SM_ERROR_USAGE, "%s is a terminal; send the recording to a file or a pipe",
				    destination->name);
	return NULL;
}

struct sm_error *sm_perf_destination_publish(struct sm_perf_destination *destination)
{
	SM_SCOPED(sm_buf) old = { 0 };
	struct stat status;

	if (!destination->temporary)
		return NULL;
	sm_buf_printf(&old, "%s.old", destination->path);
	SM_TRY(sm_buf_check(&old));
	if (!stat(destination->path, &status) && status.st_size && rename(destination->path, old.data))
		return sm_error_system(errno, "cannot keep the existing %s as %s", destination->name, old.data);
	if (rename(destination->temporary, destination->path))
		return sm_error_system(errno, "cannot write %s", destination->name);
	free(SM_TAKE(destination->temporary));
	return NULL;
}

void sm_perf_destination_clear(struct sm_perf_destination *destination)
{
	sm_close_at(&destination->fd);
	if (destination->temporary)
		unlink(destination->temporary);
	free(destination->temporary);
	free(destination->path);
}
