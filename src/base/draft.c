#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/file.h"

#define DESCRIPTORS "/proc/self/fd"

static void put_folder(struct sm_buf *out, const char *path)
{
	sm_buf_add(out, path, (size_t)(sm_basename(path) - path));
}

/* Not mkstemp, whose file would ignore the umask. */
static struct sm_error *invent_name(const struct sm_draft *draft, struct sm_buf *path)
{
	uint32_t tag = (uint32_t)getpid();

	(void)!getrandom(&tag, sizeof(tag), GRND_NONBLOCK);
	put_folder(path, draft->target);
	sm_buf_printf(path, ".stackmeter-%08x", tag);
	return sm_buf_check(path);
}

struct sm_error *sm_draft_open(const char *path, mode_t mode, struct sm_draft *draft, int *fd)
{
	SM_SCOPED(sm_buf) folder = { 0 };
	SM_SCOPED(sm_buf) temporary = { 0 };

	draft->target = realpath(path, NULL);
	if (!draft->target && (errno != ENOENT || !*path))
		return sm_error_system(errno, "cannot write %s", path);
	if (!draft->target)
		SM_TRY_ALLOC(draft->target = strdup(path));
	put_folder(&folder, draft->target);
	sm_buf_putc(&folder, '.');
	SM_TRY(sm_buf_check(&folder));
	*fd = access(DESCRIPTORS, X_OK) ? -1 : open(folder.data, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (*fd >= 0)
		return NULL;

	SM_TRY(invent_name(draft, &temporary));
	*fd = open(temporary.data, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (*fd < 0)
		return sm_error_system(errno, "cannot write %s", path);
	draft->temporary = SM_TAKE(temporary.data);
	return NULL;
}

/* A link cannot replace a file, so it is made beside it and renamed. Returns an errno, or 0. */
static int link_over(int fd, const char *temporary, const char *target)
{
	char source[64];
	sigset_t all, before;
	int errnum = 0;

	snprintf(source, sizeof(source), DESCRIPTORS "/%d", fd);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	if (linkat(AT_FDCWD, source, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW)) {
		errnum = errno;
	} else if (rename(temporary, target)) {
		errnum = errno;
		unlink(temporary);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return errnum;
}

struct sm_error *sm_draft_publish(struct sm_draft *draft, int fd, const char *name)
{
	SM_SCOPED(sm_buf) temporary = { 0 };
	int errnum;

	if (!draft->target)
		return NULL;
	if (draft->temporary) {
		/* A network file system tells of a full disk only when the data reaches the server. */
		errnum = (fdatasync(fd) && errno != EINVAL) || rename(draft->temporary, draft->target) ? errno : 0;
	} else {
		SM_TRY(invent_name(draft, &temporary));
		errnum = link_over(fd, temporary.data, draft->target);
	}
	if (errnum)
		return sm_error_system(errnum, "cannot write %s", name);
	free(SM_TAKE(draft->temporary));
	free(SM_TAKE(draft->target));
	return NULL;
}

void sm_draft_clear(struct sm_draft *draft)
{
	if (draft->temporary)
		unlink(draft->temporary);
	free(SM_TAKE(draft->temporary));
	free(SM_TAKE(draft->target));
}
