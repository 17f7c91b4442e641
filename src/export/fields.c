#include "export/fields.h"

static void write_item(struct sm_json *json, const char *key, const struct sm_tracepoint_field *field,
		       struct sm_cursor *content)
{
	uint64_t value = sm_tracepoint_take_item(field, content);

	if (field->kind == SM_KIND_POINTER)
		sm_json_address(json, key, value);
	else if (field->kind == SM_KIND_SIGNED)
		sm_json_signed(json, key, (int64_t)value);
	else
		sm_json_unsigned(json, key, value);
}

static void write_field(struct sm_json *json, const char *key, const struct sm_tracepoint_field *field,
			struct sm_cursor raw)
{
	struct sm_cursor content = sm_tracepoint_content(field, raw);

	if (content.failed) {
		sm_json_raw(json, key, "null");
	} else if (field->kind == SM_KIND_TEXT) {
		SM_AUTO_FREE char *text = strndup((const char *)content.at, sm_cursor_left(&content));

		json->out->failed |= !text;
		sm_json_string(json, key, text);
	} else if (field->is_array) {
		sm_json_begin_array(json, key);
		while (sm_cursor_left(&content) >= field->item_size)
			write_item(json, NULL, field, &content);
		sm_json_end_array(json);
	} else {
		write_item(json, key, field, &content);
	}
}

void sm_fields_json(struct sm_json *json, const struct sm_sample *sample)
{
	const struct sm_tracepoint *tracepoint = sample->hit.tracepoint;

	sm_json_begin_object(json, "fields");
	for (size_t i = 0; i < tracepoint->field_count; i++)
		write_field(json, tracepoint->fields[i].name, &tracepoint->fields[i], sample->hit.raw);
	sm_json_end_object(json);
}

void sm_fields_text(struct sm_buf *out, const struct sm_sample *sample)
{
	const struct sm_tracepoint *tracepoint = sample->hit.tracepoint;

	for (size_t i = 0; i < tracepoint->field_count; i++) {
		sm_buf_puts(out, i ? " " : "");
		sm_buf_puts(out, tracepoint->fields[i].name);
		sm_buf_putc(out, '=');
		write_field(&(struct sm_json){ .out = out }, NULL, &tracepoint->fields[i], sample->hit.raw);
	}
}
