#include "import/selfprofile/metadata.h"

#include <json.h>

#include "base/text.h"
#include "region/format.h"

static void put_json_escape(struct sm_buf *out, unsigned long code)
{
	if (code > 0xffff)
		sm_buf_printf(out, "\\u%04lx\\u%04lx", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
	else
		sm_buf_printf(out, "\\u%04lx", code);
}

/* rustc escapes its command line by Rust's rules, of which \' and \u{f6} are not JSON. */
static void rewrite_rust_escapes(const char *text, struct sm_buf *out)
{
	while (*text) {
		char *end = NULL;
		unsigned long code = sm_starts_with(text, "\\u{") ? strtoul(text + 3, &end, 16) : 0;

		if (end && *end == '}' && code <= 0x10ffff) {
			put_json_escape(out, code);
			text = end + 1;
		} else if (sm_starts_with(text, "\\'")) {
			text++;
		} else {
			size_t length = *text == '\\' && text[1] ? 2 : 1;

			sm_buf_add(out, text, length);
			text += length;
		}
	}
}

static const char *string_or(json_object *value, const char *otherwise)
{
	return json_object_is_type(value, json_type_string) && *json_object_get_string(value)
		       ? json_object_get_string(value)
		       : otherwise;
}

/* The unit is the [name, multiple] pair whose multiple is 1. */
static const char *unit_of(json_object *units, const char *otherwise)
{
	for (size_t i = 0; json_object_is_type(units, json_type_array) && i < json_object_array_length(units); i++) {
		json_object *pair = json_object_array_get_idx(units, i);

		if (json_object_is_type(pair, json_type_array) &&
		    json_object_get_int64(json_object_array_get_idx(pair, 1)) == 1)
			return string_or(json_object_array_get_idx(pair, 0), otherwise);
	}
	return otherwise;
}

static struct sm_error *extract(json_object *root, struct sm_arena *arena, struct sm_mm_metadata *out)
{
	json_object *counter = json_object_object_get(root, "counter"),
		    *pid = json_object_object_get(root, "process_id");
	json_object *extension = json_object_object_get(root, SM_MM_EXTENSION);
	/* measureme names no counter where it has only the clock. */
	const char *name = counter ? string_or(json_object_object_get(counter, "name"), SM_MM_NO_COUNTER) : "wall-time";
	const char *unit =
		unit_of(json_object_object_get(counter, "units"), strcmp(name, "wall-time") ? SM_MM_NO_COUNTER : "ns");
	const char *command = string_or(json_object_object_get(root, "cmd"), "");
	struct sm_mm_metadata metadata = {
		.counter = sm_arena_strdup(arena, name),
		.unit = sm_arena_strdup(arena, unit),
		.command = sm_arena_copy(arena, command, strlen(command) - sm_ends_with(command, " ")),
		.pid = pid ? json_object_get_int(pid) : -1,
		.start_time = json_object_get_uint64(json_object_object_get(root, "start_time")),
		.from_region_api = extension != NULL,
		.overhead_subtracted = json_object_get_boolean(json_object_object_get(extension, "subtracted")),
		.overhead = json_object_get_uint64(json_object_object_get(extension, "overhead")),
	};

	SM_TRY_ALLOC(metadata.counter && metadata.unit && metadata.command);
	*out = metadata;
	return NULL;
}

struct sm_error *sm_mm_metadata_parse(const char *text, struct sm_arena *arena, struct sm_mm_metadata *out)
{
	SM_SCOPED(sm_buf) strict = { 0 };
	enum json_tokener_error cause;

	rewrite_rust_escapes(text, &strict);
	SM_TRY(sm_buf_check(&strict));

	json_object *root = json_tokener_parse_verbose(sm_buf_text(&strict), &cause);
	struct sm_error *error =
		json_object_is_type(root, json_type_object)
			? extract(root, arena, out)
			: sm_error_new(SM_ERROR_FORMAT, "its metadata, which names the counter, is damaged: %s",
				       cause ? json_tokener_error_desc(cause) : "not a JSON object");
	json_object_put(root);
	return error;
}
