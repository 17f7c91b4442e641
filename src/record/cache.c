#include "record/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/file.h"
#include "object/build_id.h"

bool sm_cache_has(const char *cache, const struct sm_build_id *id, const char *kind)
{
	SM_SCOPED(sm_buf) path = { 0 };

	sm_build_id_cache_entry(&path, cache, id);
	sm_buf_printf(&path, "/%s", kind);
	return !access(sm_buf_text(&path), R_OK);
}

static struct sm_error *make_parents(struct sm_buf *path)
{
	SM_TRY(sm_buf_check(path));
	for (char *slash = path->data; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = 0;
		if (mkdir(path->data, 0700) && errno != EEXIST)
			return sm_error_system(errno, "cannot make %s", path->data);
	}
	return NULL;
}

static struct sm_error *copy_content(const struct sm_cache_source *source, int fd, const char *name)
{
	off_t offset = 0;

	if (source->fd < 0)
		return sm_file_write_all(fd, name, source->bytes, source->size);
	for (ssize_t sent = 1; sent;)
		if ((sent = TEMP_FAILURE_RETRY(sendfile(fd, source->fd, &offset, 1 << 30))) < 0)
			return sm_error_system(errno, "cannot write %s", name);
	return NULL;
}

static struct sm_error *put_file(struct sm_buf *path, const struct sm_cache_source *source)
{
	SM_SCOPED(sm_buf) temporary = { 0 };

	SM_TRY(make_parents(path));
	if (source->may_link &&
	    !linkat(AT_FDCWD, sm_path_of_fd(source->fd).text, AT_FDCWD, path->data, AT_SYMLINK_FOLLOW))
		return NULL;
	sm_buf_printf(&temporary, "%s.XXXXXX", path->data);
	SM_TRY(sm_buf_check(&temporary));

	SM_AUTO_CLOSE int fd = mkostemp(temporary.data, O_CLOEXEC);
	if (fd < 0)
		return sm_error_system(errno, "cannot write %s", path->data);

	struct sm_error *error = copy_content(source, fd, path->data);
	if (!error && rename(temporary.data, path->data))
		error = sm_error_system(errno, "cannot write %s", path->data);
	if (error)
		unlink(temporary.data);
	return error;
}

struct sm_error *sm_cache_store(const char *cache, const char *path, const struct sm_build_id *id, const char *kind,
				const struct sm_cache_source *source)
{
	SM_SCOPED(sm_buf) entry = { 0 };
	SM_SCOPED(sm_buf) target = { 0 };
	SM_SCOPED(sm_buf) file = { 0 };
	char text[SM_BUILD_ID_TEXT];

	if (sm_cache_has(cache, id, kind))
		return NULL;
	if (strstr(path, "/..")) /* a program chooses the names of its memory files freely */
		path = "/[other]";
	sm_build_id_cache_entry(&entry, cache, id);
	SM_TRY(make_parents(&entry));

	/* The same binary may be known already under another path. */
	if (!access(entry.data, F_OK)) {
		sm_buf_printf(&file, "%s/%s", entry.data, kind);
		return put_file(&file, source);
	}
	sm_buf_printf(&file, "%s%s/%s/%s", cache, path, sm_build_id_text(id, text), kind);
	sm_buf_printf(&target, "../..%s/%s", path, text);
	SM_TRY(put_file(&file, source));
	SM_TRY(sm_buf_check(&target));
	unlink(entry.data); /* a link that leads nowhere */
	if (symlink(target.data, entry.data) && errno != EEXIST)
		return sm_error_system(errno, "cannot write %s", entry.data);
	return NULL;
}

struct sm_error *sm_cache_store_plain(const char *cache, const char *name, const struct sm_cache_source *source)
{
	SM_SCOPED(sm_buf) file = { 0 };

	sm_buf_printf(&file, "%s/%s", cache, name);
	return put_file(&file, source);
}
