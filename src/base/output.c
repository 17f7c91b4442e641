#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

enum { DRAIN_SIZE = 64 << 10 };

struct sm_error *sm_output_in_memory(struct sm_output **out)
{
	SM_TRY_ALLOC(*out = calloc(1, sizeof(**out)));
	(*out)->fd = -1;
	(*out)->name = "standard output";
	return NULL;
}

/* Not mkstemp, whose file would ignore the umask. */
static struct sm_error *open_temporary(struct sm_output *output, mode_t mode)
{
	SM_SCOPED(sm_buf) path = { 0 };
	uint32_t tag = (uint32_t)getpid();

	(void)!getrandom(&tag, sizeof(tag), GRND_NONBLOCK);
	sm_buf_printf(&path, "%.*s.stackmeter-%08x", (int)(sm_basename(output->target) - output->target),
		      output->target, tag);
	SM_TRY(sm_buf_check(&path));
	output->fd = open(path.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (output->fd < 0)
		return sm_error_system(errno, "cannot write %s", output->name);
	output->temporary = SM_TAKE(path.data);
	return NULL;
}

struct sm_error *sm_output_open(const char *path, struct sm_output **out)
{
	SM_AUTO(sm_output) *output = NULL;
	struct stat status;

	SM_TRY(sm_output_in_memory(&output));
	if (!path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout")) {
		output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else {
		bool exists = !stat(path, &status);

		output->name = path;
		if (exists &&
		    (!S_ISREG(status.st_mode) || sm_starts_with(path, "/dev/fd/") || !strcmp(path, "/dev/stderr"))) {
			output->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
		} else if (!exists || !access(path, W_OK)) {
			SM_TRY_ALLOC(output->target = exists ? realpath(path, NULL) : strdup(path));
			SM_TRY(open_temporary(output, exists ? status.st_mode & 0777 : 0666));
		}
	}
	if (output->fd < 0)
		return sm_error_system(errno, "cannot write %s", output->name);
	*out = SM_TAKE(output);
	return NULL;
}

struct sm_error *sm_output_flush(struct sm_output *output)
{
	SM_TRY(sm_buf_check(&output->buf));
	if (output->fd >= 0) {
		SM_TRY(sm_file_write_all(output->fd, output->name, output->buf.data, output->buf.size));
		sm_buf_truncate(&output->buf, 0);
	}
	return NULL;
}

struct sm_error *sm_output_drain(struct sm_output *output)
{
	return output->buf.size < DRAIN_SIZE ? sm_buf_check(&output->buf) : sm_output_flush(output);
}

struct sm_error *sm_output_commit(struct sm_output *output)
{
	SM_TRY(sm_output_flush(output));
	if (!output->temporary)
		return NULL;

	int closed = close(output->fd);
	output->fd = -1;
	if (closed || rename(output->temporary, output->target))
		return sm_error_system(errno, "cannot write %s", output->name);
	free(SM_TAKE(output->temporary));
	return NULL;
}

void sm_output_free(struct sm_output *output)
{
	if (!output)
		return;
	sm_close_at(&output->fd);
	if (output->temporary)
		unlink(output->temporary);
	free(output->temporary);
	free(output->target);
	sm_buf_clear(&output->buf);
	free(output);
}
