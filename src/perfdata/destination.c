#include "perfdata/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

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
		return sm_draft_open(path, 0600, &destination->draft, &destination->fd);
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
	const char *path = destination->draft.target;
	SM_SCOPED(sm_buf) old = { 0 };
	struct stat status;

	if (!path)
		return NULL;
	sm_buf_printf(&old, "%s.old", path);
	SM_TRY(sm_buf_check(&old));

	bool was_moved = !stat(path, &status) && status.st_size;
	if (was_moved && rename(path, old.data))
		return sm_error_system(errno, "cannot keep the existing %s as %s", destination->name, old.data);

	struct sm_error *error = sm_draft_publish(&destination->draft, destination->fd, destination->name);
	if (error && was_moved)
		rename(old.data, path);
	return error;
}

void sm_perf_destination_clear(struct sm_perf_destination *destination)
{
	sm_close_at(&destination->fd);
	sm_draft_clear(&destination->draft);
}
