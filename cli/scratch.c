#include "scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>

#include "base/file.h"
#include "terminal.h"

struct sm_error *cli_scratch_make(struct cli_scratch *scratch)
{
	const char *directory = getenv("TMPDIR");

	directory = directory && *directory ? directory : "/tmp";
	sm_buf_printf(&scratch->path, "%s/stackmeter-XXXXXX", directory);
	SM_TRY(sm_buf_check(&scratch->path));

	SM_AUTO_CLOSE int fd = mkstemp(scratch->path.data);
	if (fd >= 0)
		return NULL;
	sm_buf_truncate(&scratch->path, 0);
	return sm_error_system(errno, "cannot make a temporary file in %s (set TMPDIR, or use --data FILE)", directory);
}

struct sm_error *cli_scratch_disown(struct cli_scratch *scratch)
{
	SM_TRY(sm_file_open_regular(scratch->path.data, &scratch->fd));
	unlink(scratch->path.data);
	sm_buf_truncate(&scratch->path, 0);
	sm_buf_printf(&scratch->path, "/proc/self/fd/%d", scratch->fd);
	return sm_buf_check(&scratch->path);
}

void cli_scratch_clear(struct cli_scratch *scratch)
{
	if (scratch->path.size && scratch->fd < 0)
		unlink(scratch->path.data);
	sm_close_at(&scratch->fd);
	sm_buf_clear(&scratch->path);
}

void cli_scratch_rescue(const struct cli_scratch *scratch)
{
	SM_SCOPED(cli_scratch) kept = CLI_NO_SCRATCH;
	SM_AUTO(sm_error) *error = cli_scratch_make(&kept);
	SM_AUTO_CLOSE int fd = error ? -1 : open(kept.path.data, O_WRONLY | O_CLOEXEC);
	off_t offset = 0;
	ssize_t sent = -1;

	while (fd >= 0 && (sent = sendfile(fd, scratch->fd, &offset, 1 << 30)) > 0)
		continue;
	if (sent)
		return;
	cli_say(NULL, "the report failed, so the recording is kept for 'stackmeter report %s'", kept.path.data);
	sm_buf_truncate(&kept.path, 0);
}
