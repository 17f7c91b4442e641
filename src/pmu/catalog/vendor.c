#include "pmu/catalog/vendor.h"

#include "base/input.h"

struct sm_error *sm_vendor_slurp(const char *path, struct sm_buf *content)
{
	SM_AUTO(sm_input) *input = NULL;
	char chunk[1 << 16];
	size_t got = sizeof(chunk);

	SM_TRY(sm_input_open(path, &input));
	for (bool first = true; got == sizeof(chunk); first = false) {
		SM_TRY(sm_input_read(input, chunk, sizeof(chunk), &got));

		size_t mark = first && got >= 3 && !memcmp(chunk, "\xef\xbb\xbf", 3) ? 3 : 0;
		sm_buf_add(content, chunk + mark, got - mark);
		if (content->size > SM_VENDOR_MAX_BYTES)
			return sm_error_new(SM_ERROR_LIMIT, "%s: a vendor file may have at most %d MiB", path,
					    SM_VENDOR_MAX_BYTES >> 20);
	}
	if (content->size && memchr(content->data, 0, content->size))
		return sm_error_new(SM_ERROR_FORMAT, "%s: this is not UTF-8 text; if it is UTF-16, convert it", path);
	return sm_buf_check(content);
}

const char *sm_vendor_field(json_object *entry, const char *key)
{
	json_object *value;
	const char *text = json_object_object_get_ex(entry, key, &value) ? json_object_get_string(value) : NULL;

	return text && *text ? text : NULL;
}

const char *sm_vendor_keep(struct sm_vendor_reader *reader, const char *text)
{
	const char *copy = text ? sm_arena_strdup(&reader->catalog->arena, text) : NULL;

	reader->out_of_memory |= text && !copy;
	return text && !copy ? "" : copy;
}

void sm_vendor_reader_clear(struct sm_vendor_reader *reader)
{
	json_object_put(reader->standard);
}
