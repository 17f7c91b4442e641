#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define LARGEST_READ ((uint64_t)UINT32_MAX)
#define LARGEST_GROWTH ((uint64_t)256 << 20)

struct sm_error *sm_file_open_regular(const char *path, int *fd)
{
	struct stat status;

	/* Merely opening some devices acts on them, so look first, and again in case the path changed. */
	if (stat(path, &status))
		return sm_error_system(errno, "%s", path);
	if (S_ISREG(status.st_mode)) {
		int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

		if (opened < 0)
			return sm_error_system(errno, "%s", path);
		if (!fstat(opened, &status) && S_ISREG(status.st_mode)) {
			*fd = opened;
			return NULL;
		}
		close(opened);
	}
	return sm_error_new(SM_ERROR_FORMAT, "%s: not a regular file", path);
}

struct sm_error *sm_file_map_fd(int fd, const char *name, struct sm_mapped *mapped)
{
	struct stat status;

	if (fstat(fd, &status))
		return sm_error_system(errno, "%s", name);

	size_t size = (size_t)status.st_size;
	void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
	if (bytes == MAP_FAILED)
		return sm_error_system(errno, "%s: cannot map %zu bytes", name, size);
	*mapped = (struct sm_mapped){ .bytes = bytes, .size = size };
	return NULL;
}

struct sm_error *sm_file_map(const char *path, struct sm_mapped *mapped)
{
	SM_AUTO_CLOSE int fd = -1;

	SM_TRY(sm_file_open_regular(path, &fd));
	return sm_file_map_fd(fd, path, mapped);
}

void sm_mapped_release(const uint8_t *from, const uint8_t *to)
{
	const uint8_t *page = from - (uintptr_t)from % (uintptr_t)getpagesize();

	if (to > from)
		madvise((void *)page, (size_t)(to - page), MADV_DONTNEED);
}

void sm_mapped_clear(struct sm_mapped *mapped)
{
	if (mapped->bytes)
		munmap((void *)mapped->bytes, mapped->size);
	*mapped = (struct sm_mapped){ 0 };
}

struct sm_error *sm_file_read(const char *path, struct sm_buf *content)
{
	SM_AUTO_CLOSE int fd = -1;
	struct stat status;
	char chunk[16384];

	SM_TRY(sm_file_open_regular(path, &fd));
	if (fstat(fd, &status))
		return sm_error_system(errno, "%s", path);
	if ((uint64_t)status.st_size > LARGEST_READ)
		return sm_error_new(SM_ERROR_LIMIT, "%s: it is larger than 4 GiB, which is the limit", path);
	sm_buf_reserve(content, (size_t)status.st_size);
	for (uint64_t done = 0; done <= (uint64_t)status.st_size + LARGEST_GROWTH;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)));

		if (got < 0)
			return sm_error_system(errno, "%s", path);
		sm_buf_add(content, chunk, (size_t)got);
		if (!got || content->failed)
			return sm_buf_check(content);
		done += (uint64_t)got;
	}
	return sm_error_new(SM_ERROR_LIMIT, "%s: it goes on %" PRIu64 " MiB past its size, which is the limit", path,
			    LARGEST_GROWTH >> 20);
}

/* After a failed call: whether to make it again, once @fd is ready for @events. */
static bool may_retry(int fd, short events)
{
	if (errno == EAGAIN && poll(&(struct pollfd){ .fd = fd, .events = events }, 1, -1) > 0)
		return true;
	return errno == EINTR;
}

ssize_t sm_file_read_some(int fd, void *into, size_t size)
{
	ssize_t got;

	do
		got = read(fd, into, size);
	while (got < 0 && may_retry(fd, POLLIN));
	return got;
}

struct sm_error *sm_file_write_all(int fd, const char *name, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = write(fd, (const char *)bytes + done, size - done);

		if (wrote >= 0)
			done += (size_t)wrote;
		else if (!may_retry(fd, POLLOUT))
			return sm_error_system(errno, "cannot write %s", name);
	}
	return NULL;
}

struct sm_error *sm_file_temporary(int *fd)
{
	const char *directory = getenv("TMPDIR");
	SM_SCOPED(sm_buf) path = { 0 };

	if (!directory || !*directory)
		directory = "/tmp";
	sm_buf_printf(&path, "%s/stackmeter-XXXXXX", directory);
	SM_TRY(sm_buf_check(&path));

	int opened = mkostemp(path.data, O_CLOEXEC);
	if (opened < 0)
		return sm_error_system(errno, "cannot make a temporary file in %s (set TMPDIR to another place)",
				       directory);
	unlink(path.data);
	*fd = opened;
	return NULL;
}

bool sm_file_lacked_resources(const struct sm_error *error)
{
	int errnum = sm_error_errno(error);

	return sm_error_kind(error) == SM_ERROR_MEMORY || errnum == EMFILE || errnum == ENFILE || errnum == ENOMEM;
}

struct sm_error *sm_file_optional(struct sm_error *error)
{
	if (!error || sm_file_lacked_resources(error))
		return error;
	sm_error_free(error);
	return NULL;
}

struct sm_fd_path sm_path_of_fd(int fd)
{
	struct sm_fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

const char *sm_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
