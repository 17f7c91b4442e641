#include "region/files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

#define VERSION "\x09\0\0\0"

enum { MAX_NAME_PART = 80, MAX_NAMESAKES = 100000 };

void sm_region_files_close(struct sm_region_files *files)
{
	while (files->count) {
		close(files->fds[--files->count]);
		free(files->paths[files->count]);
	}
	sm_buf_clear(&files->strings);
	sm_buf_clear(&files->index);
}

void sm_region_files_discard(struct sm_region_files *files)
{
	for (uint32_t i = 0; i < files->count; i++)
		unlink(files->paths[i]);
	sm_region_files_close(files);
}

/* A file that misses a page is of no use from there on. */
static struct sm_error *close_on_error(struct sm_region_files *files, struct sm_error *error)
{
	if (error)
		sm_region_files_close(files);
	return error;
}

static struct sm_error *write_page(const struct sm_region_files *files, uint32_t file, enum sm_mm_stream_tag tag,
				   struct iovec body, struct iovec tail)
{
	uint8_t header[SM_MM_PAGE_HEADER_SIZE] = { tag };
	struct iovec parts[] = { { header, sizeof(header) }, body, tail };
	uint32_t length = (uint32_t)(body.iov_len + tail.iov_len);

	memcpy(header + 1, &length, sizeof(length));

	/* What one call leaves is written part by part, which also tells why. */
	ssize_t wrote = writev(files->fds[file], parts, SM_COUNT(parts));
	size_t done = (size_t)SM_MAX(wrote, 0);
	for (size_t i = 0; i < SM_COUNT(parts); i++) {
		size_t skipped = SM_MIN(done, parts[i].iov_len);

		if (skipped < parts[i].iov_len)
			SM_TRY(sm_file_write_all(files->fds[file], files->paths[file],
						 (const char *)parts[i].iov_base + skipped,
						 parts[i].iov_len - skipped));
		done -= skipped;
	}
	return NULL;
}

static struct sm_error *write_stream(const struct sm_region_files *files, uint32_t file, enum sm_mm_stream_tag tag,
				     const struct sm_buf *bytes)
{
	SM_TRY(sm_buf_check(bytes));
	for (size_t at = 0; at < bytes->size; at += SM_MM_MAX_PAGE)
		SM_TRY(write_page(files, file, tag,
				  (struct iovec){ bytes->data + at, SM_MIN(bytes->size - at, SM_MM_MAX_PAGE) },
				  (struct iovec){ 0 }));
	return NULL;
}

static struct sm_error *write_strings(struct sm_region_files *files)
{
	for (uint32_t file = 0; file < files->count; file++) {
		SM_TRY(close_on_error(files, write_stream(files, file, SM_MM_STRINGS, &files->strings)));
		SM_TRY(close_on_error(files, write_stream(files, file, SM_MM_INDEX, &files->index)));
	}
	files->strings_written += files->strings.size;
	sm_buf_truncate(&files->strings, 0);
	sm_buf_truncate(&files->index, 0);
	return NULL;
}

static uint64_t next_string_id(const struct sm_region_files *files)
{
	return SM_MM_FIRST_STRING + files->strings_written + files->strings.size;
}

static uint64_t add_string(struct sm_region_files *files, const char *parts, size_t size)
{
	uint64_t id = next_string_id(files);

	for (const char *part = parts; part <= parts + size; part += strlen(part) + 1) {
		if (part > parts)
			sm_buf_putc(&files->strings, SM_MM_SEPARATOR);
		/* The format has no empty labels or arguments, and reserves control characters and bad UTF-8. */
		sm_text_printable(&files->strings, *part ? part : "\"\"");
	}
	sm_buf_putc(&files->strings, (char)SM_MM_TERMINATOR);
	return id;
}

static uint64_t add_text(struct sm_region_files *files, const char *text)
{
	return add_string(files, text, strlen(text));
}

static void add_mapping(struct sm_region_files *files, uint64_t virtual_id, uint64_t id)
{
	const uint64_t entry[] = { virtual_id, id - SM_MM_FIRST_STRING };

	sm_buf_add(&files->index, entry, sizeof(entry));
}

struct sm_error *sm_region_files_add_label(struct sm_region_files *files, const char *parts, size_t size, uint64_t *id)
{
	*id = add_string(files, parts, size);
	return files->strings.size < SM_MM_MAX_PAGE ? NULL : write_strings(files);
}

void sm_region_files_allow_depth(struct sm_region_files *files, uint32_t depth)
{
	while (files->depths < depth)
		add_mapping(files, ++files->depths, files->activity);
}

struct sm_error *sm_region_files_write(struct sm_region_files *files, uint32_t counter,
				       const struct sm_mm_record *records, size_t count, uint64_t thread_name)
{
	struct sm_mm_record name = sm_mm_record_of(files->thread_name, thread_name, records->thread, 0, SM_MM_INTEGER);

	SM_TRY(write_strings(files));
	if (!files->count)
		return NULL;
	return close_on_error(files, write_page(files, counter, SM_MM_EVENTS,
						(struct iovec){ (void *)records, count * sizeof(*records) },
						(struct iovec){ &name, sizeof(name) }));
}

struct sm_error *sm_region_files_note(struct sm_region_files *files, uint64_t kind, const char *text)
{
	struct sm_mm_record note = sm_mm_record_of(kind, add_text(files, text), 0, 0, SM_MM_INTEGER);

	SM_TRY(write_strings(files));
	for (uint32_t file = 0; file < files->count; file++)
		SM_TRY(close_on_error(files, write_page(files, file, SM_MM_EVENTS,
							(struct iovec){ &note, sizeof(note) }, (struct iovec){ 0 })));
	return NULL;
}

static void format_metadata(const struct sm_region_run *run, uint32_t counter, struct sm_buf *out)
{
	struct sm_json json = { .out = out };

	sm_buf_truncate(out, 0);
	sm_json_begin_object(&json, NULL);
	sm_json_unsigned(&json, "start_time", run->start_time);
	sm_json_signed(&json, "process_id", getpid());
	sm_json_string(&json, "cmd", run->command);
	sm_json_begin_object(&json, "counter");
	sm_json_string(&json, "name", run->counters.list[counter].name);
	sm_json_begin_array(&json, "units");
	sm_json_begin_array(&json, NULL);
	sm_json_string(&json, NULL, run->counters.list[counter].unit);
	sm_json_unsigned(&json, NULL, 1);
	sm_json_end_array(&json);
	sm_json_end_array(&json);
	sm_json_end_object(&json);
	sm_json_begin_object(&json, SM_MM_EXTENSION);
	sm_json_unsigned(&json, "overhead", run->overhead[counter]);
	sm_json_bool(&json, "subtracted", run->subtracts);
	sm_json_end_object(&json);
	sm_json_end_object(&json);
}

struct sm_error *sm_region_files_describe(struct sm_region_files *files)
{
	SM_SCOPED(sm_buf) text = { 0 };
	size_t longest = 0;

	SM_TRY(write_strings(files));
	for (uint32_t file = 0; file < files->count; file++) {
		format_metadata(files->run, file, &text);
		longest = SM_MAX(longest, text.size);
	}
	/* Padded to one length, so that later strings have one id in all files. */
	for (uint32_t file = 0; file < files->count; file++) {
		format_metadata(files->run, file, &text);
		sm_buf_repeat(&text, ' ', longest - text.size);
		sm_buf_putc(&text, (char)SM_MM_TERMINATOR);
		SM_TRY(close_on_error(files, write_stream(files, file, SM_MM_STRINGS, &text)));
	}
	add_mapping(files, SM_MM_METADATA, next_string_id(files));
	files->strings_written += text.size;
	return write_strings(files);
}

static void put_name_part(struct sm_buf *path, const char *text, const char *allowed)
{
	for (size_t i = 0; text[i] && i < MAX_NAME_PART; i++)
		sm_buf_putc(path, isalnum((uint8_t)text[i]) || (i && strchr(allowed, text[i])) ? text[i] : '_');
}

/* Creates the next NAME-PID.N_COUNTER.mm_profdata. If @namesakes runs had this name and PID, PID gets a suffix. */
static struct sm_error *create_file(struct sm_region_files *files, unsigned namesakes)
{
	static const char start[] = SM_MM_MAGIC VERSION "\0\x08\0\0\0MMES" VERSION;
	SM_SCOPED(sm_buf) path = { 0 };

	sm_buf_printf(&path, "%s/", files->run->directory);
	put_name_part(&path, files->run->name, "-.+");
	sm_buf_printf(&path, namesakes ? "-%07d_%u" : "-%07d", getpid(), namesakes + 1);
	sm_buf_printf(&path, ".%u_", files->count + 1);
	put_name_part(&path, files->run->counters.list[files->count].name, "");
	sm_buf_puts(&path, ".mm_profdata");
	SM_TRY(sm_buf_check(&path));

	int fd = open(path.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return sm_error_system(errno, "cannot create %s", path.data);
	files->fds[files->count] = fd;
	files->paths[files->count++] = SM_TAKE(path.data);
	return sm_file_write_all(fd, files->paths[files->count - 1], start, sizeof(start) - 1);
}

struct sm_error *sm_region_files_create(struct sm_region_files *files, const struct sm_region_run *run)
{
	files->run = run;
	for (unsigned namesakes = 0; files->count < run->counters.count;) {
		SM_AUTO(sm_error) *error = create_file(files, namesakes);

		if (error)
			sm_region_files_discard(files);
		/* In a container, every run may have the same process id. */
		if (error && (sm_error_errno(error) != EEXIST || ++namesakes == MAX_NAMESAKES))
			return SM_TAKE(error);
	}
	sm_buf_add(&files->strings, "MMSD" VERSION, SM_MM_HEADER_SIZE);
	sm_buf_add(&files->index, "MMSI" VERSION, SM_MM_HEADER_SIZE);
	files->activity = add_text(files, "GenericActivity");
	files->thread_name = add_text(files, SM_MM_THREAD_NAME);
	files->warning = add_text(files, SM_MM_WARNING);
	files->finished = add_text(files, SM_MM_FINISHED);
	return NULL;
}
