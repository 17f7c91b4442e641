#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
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
			SM_TRY(sm_draft_open(path, exists ? status.st_mode & 0777 : 0666, &output->draft, &output->fd));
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
	return sm_draft_publish(&output->draft, output->fd, output->name);
}

void sm_output_free(struct sm_output *output)
{
	if (!output)
		return;
	sm_close_at(&output->fd);
	sm_draft_clear(&output->draft);
	sm_buf_clear(&output->buf);
	free(output);
}
