#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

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
	char chunk[16384];

	SM_TRY(sm_file_open_regular(path, &fd));
	for (;;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)));

		if (got < 0)
			return sm_error_system(errno, "%s", path);
		sm_buf_add(content, chunk, (size_t)got);
		if (!got || content->failed)
			return sm_buf_check(content);
	}
}

struct sm_error *sm_file_write_all(int fd, const char *name, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		if (wrote < 0)
			return sm_error_system(errno, "cannot write %s", name);
		done += (size_t)wrote;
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

const char *sm_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
