#include "object/build_id.h"

#include <elf.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/file.h"

struct sm_build_id sm_build_id_of_bytes(const void *bytes, size_t size)
{
	struct sm_build_id id = { .size = (uint8_t)SM_MIN(size, SM_BUILD_ID_MAX) };

	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

static struct sm_build_id of_notes_file(const char *path)
{
	SM_SCOPED(sm_buf) notes = { 0 };
	SM_AUTO(sm_error) *error = sm_file_read(path, &notes);
	struct sm_cursor cur = sm_cursor_of(notes.data, notes.size, false);

	while (!error && sm_cursor_left(&cur)) {
		uint64_t name_size = sm_cursor_u32(&cur);
		uint64_t size = sm_cursor_u32(&cur);
		uint32_t type = sm_cursor_u32(&cur);
		const uint8_t *name = sm_cursor_take(&cur, (name_size + 3) & ~3ULL);
		const uint8_t *bytes = sm_cursor_take(&cur, (size + 3) & ~3ULL);

		if (name && bytes && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4))
			return sm_build_id_of_bytes(bytes, size);
	}
	return (struct sm_build_id){ 0 };
}

struct sm_build_id sm_build_id_of_kernel(void)
{
	return of_notes_file("/sys/kernel/notes");
}

struct sm_build_id sm_build_id_of_kernel_module(const char *name)
{
	char path[256];

	snprintf(path, sizeof(path), "/sys/module/%.128s/notes/.note.gnu.build-id", name);
	return of_notes_file(path);
}

bool sm_build_id_equal(const struct sm_build_id *a, const struct sm_build_id *b)
{
	return a->size && b->size && !memcmp(a->bytes, b->bytes, SM_BUILD_ID_MAX);
}

const char *sm_build_id_text(const struct sm_build_id *id, char text[SM_BUILD_ID_TEXT])
{
	size_t size = SM_MIN(id->size, SM_BUILD_ID_MAX);

	/* Linkers make ids of 8, 16 or 20 bytes. */
	if (size == 20 && !sm_load32(id->bytes + 16))
		size = sm_load64(id->bytes + 8) ? 16 : 8;
	text[0] = 0;
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}

bool sm_build_id_cache_dir(struct sm_buf *out)
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if (chosen && *chosen)
		sm_buf_puts(out, chosen);
	else if (home && *home)
		sm_buf_printf(out, "%s/.debug", home);
	else
		return false;
	return true;
}

void sm_build_id_cache_entry(struct sm_buf *out, const char *cache, const struct sm_build_id *id)
{
	char text[SM_BUILD_ID_TEXT] = { 0 };

	sm_build_id_text(id, text);
	sm_buf_printf(out, "%s/.build-id/%.2s/%s", cache, text, text + 2);
}
