#include "analysis/annotation/source.h"

#include <sys/stat.h>

#include "base/file.h"
#include "object/debuginfod.h"

enum { TAB = 4, LONGEST_LINE = 1000 };

/* Leaves @content empty if the file cannot be read. */
static struct sm_error *try_file(const char *root, const char *path, struct sm_mapped *content)
{
	SM_SCOPED(sm_buf) joined = { 0 };

	sm_buf_printf(&joined, "%s%s%s", root, *root && *path != '/' ? "/" : "", path);
	return sm_file_optional(sm_file_map(sm_buf_text(&joined), content));
}

static struct sm_error *open_source(struct sm_annotation *annotation, const struct sm_body *body, const char *path,
				    const char *binary, struct sm_mapped *content)
{
	struct stat source, program;

	if (annotation->symfs)
		SM_TRY(try_file(annotation->symfs, path, content));
	if (content->size)
		return NULL;
	SM_TRY(try_file("", path, content));
	if (content->size) {
		if (!binary || stat(path, &source) || stat(binary, &program) || source.st_mtime <= program.st_mtime)
			return NULL;
		return sm_warn(&annotation->warnings, "%s is newer than %s, so its text may not match the lines.", path,
			       body->module);
	}

	SM_AUTO_FREE char *fetched = sm_debuginfod_fetch(SM_DEBUGINFOD_SOURCE, &body->build_id, path);
	return fetched ? try_file("", fetched, content) : NULL;
}

static struct sm_error *keep_text(struct sm_arena *arena, const char *start, const char *end, const char **text)
{
	SM_SCOPED(sm_buf) line = { 0 };

	while (end > start && (end[-1] == '\r' || end[-1] == ' ' || end[-1] == '\t'))
		end--;
	for (const char *at = start; at < end && line.size < LONGEST_LINE; at++)
		sm_buf_repeat(&line, *at == '\t' ? ' ' : *at, *at == '\t' ? TAB - line.size % TAB : 1);
	SM_TRY(sm_buf_check(&line));
	SM_TRY_ALLOC(*text = sm_arena_strdup(arena, sm_buf_text(&line)));
	return NULL;
}

/* @lines are of one file, by number. */
static struct sm_error *fill_from(struct sm_arena *arena, struct sm_mapped content, struct sm_source_line **lines,
				  size_t count)
{
	if (!content.size)
		return NULL;

	const char *at = (const char *)content.bytes, *limit = at + content.size;
	if (content.size >= 3 && !memcmp(at, "\xef\xbb\xbf", 3))
		at += 3;
	for (uint32_t number = 1; count && at < limit; number++) {
		const char *end = memchr(at, '\n', (size_t)(limit - at)) ?: limit;

		for (; count && (*lines)->number == number; lines++, count--)
			SM_TRY(keep_text(arena, at, end, &(*lines)->text));
		at = end + (end < limit);
	}
	return NULL;
}

static int by_place(const void *left, const void *right)
{
	const struct sm_source_line *a = *(struct sm_source_line *const *)left,
				    *b = *(struct sm_source_line *const *)right;

	return strcmp(a->file, b->file) ?: SM_COMPARE(a->number, b->number);
}

struct sm_error *sm_source_fill(struct sm_annotation *annotation, struct sm_body *body, const char *binary)
{
	SM_AUTO_FREE SM_VEC(struct sm_source_line *) lines = { 0 };
	bool has_text = false;

	sm_vec_each (line, &body->lines)
		if (line->file)
			SM_TRY(sm_vec_push(&lines, line));
	if (!lines.count)
		return binary ? sm_warn(&annotation->warnings,
					"%s has no source lines for this code. Build with -g, or install its debug "
					"file.",
					body->module)
			      : NULL;
	sm_vec_sort(&lines, by_place);
	for (size_t first = 0, end = 0; first < lines.count; first = end) {
		SM_SCOPED(sm_mapped) content = { 0 };
		const char *path = lines.items[first]->file;

		while (end < lines.count && !strcmp(lines.items[end]->file, path))
			end++;
		SM_TRY(open_source(annotation, body, path, binary, &content));
		SM_TRY(fill_from(&annotation->arena, content, lines.items + first, end - first));
		has_text |= content.size > 0;
	}
	return has_text ? NULL
			: sm_warn(&annotation->warnings,
				  "The source was not found, such as %s. Put it there, or there under --symfs.",
				  lines.items[0]->file);
}
