#include "base/json.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"

void sm_json_quote(struct sm_buf *out, const char *text)
{
	const char *clean = text;

	sm_buf_putc(out, '"');
	while (*text) {
		const char *start = text;
		uint32_t code = (uint8_t)*text < 0x80 ? (uint8_t)*text++ : sm_utf8_next(&text);
		bool quotes = code == '"' || code == '\\';

		if (!quotes && code >= 0x20 && (code < 0x7f || code >= 0xa0) && code != 0xfffd)
			continue;
		sm_buf_add(out, clean, (size_t)(start - clean));
		sm_buf_printf(out, quotes ? "\\%c" : "\\u%04x", code);
		clean = text;
	}
	sm_buf_add(out, clean, (size_t)(text - clean));
	sm_buf_putc(out, '"');
}

static struct sm_buf *begin_value(struct sm_json *json, const char *key)
{
	if (json->needs_comma)
		sm_buf_putc(json->out, ',');
	if (json->break_line)
		sm_buf_putc(json->out, '\n');
	if (key) {
		sm_json_quote(json->out, key);
		sm_buf_putc(json->out, ':');
	}
	json->needs_comma = true;
	json->break_line = false;
	return json->out;
}

void sm_json_begin_object(struct sm_json *json, const char *key)
{
	sm_buf_putc(begin_value(json, key), '{');
	json->needs_comma = false;
}

void sm_json_end_object(struct sm_json *json)
{
	sm_buf_putc(json->out, '}');
	json->needs_comma = true;
}

void sm_json_begin_array(struct sm_json *json, const char *key)
{
	sm_buf_putc(begin_value(json, key), '[');
	json->needs_comma = false;
}

void sm_json_end_array(struct sm_json *json)
{
	sm_buf_putc(json->out, ']');
	json->needs_comma = true;
}

void sm_json_raw(struct sm_json *json, const char *key, const char *value)
{
	sm_buf_puts(begin_value(json, key), value);
}

void sm_json_string(struct sm_json *json, const char *key, const char *text)
{
	if (text)
		sm_json_quote(begin_value(json, key), text);
	else
		sm_json_raw(json, key, "null");
}

void sm_json_fixed(struct sm_json *json, const char *key, uint64_t value, unsigned decimals)
{
	sm_number_fixed(begin_value(json, key), value, decimals);
}

void sm_json_unsigned(struct sm_json *json, const char *key, uint64_t value)
{
	sm_number_unsigned(begin_value(json, key), value);
}

void sm_json_signed(struct sm_json *json, const char *key, int64_t value)
{
	sm_buf_add(begin_value(json, key), "-", value < 0);
	sm_number_unsigned(json->out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void sm_json_double(struct sm_json *json, const char *key, double value)
{
	if (isfinite(value))
		sm_number_double(begin_value(json, key), value);
	else
		sm_json_raw(json, key, "null");
}

void sm_json_address(struct sm_json *json, const char *key, uint64_t address)
{
	sm_json_raw(json, key, "\"0x");
	sm_number_hex(json->out, address);
	sm_buf_putc(json->out, '"');
}

void sm_json_bool(struct sm_json *json, const char *key, bool value)
{
	sm_json_raw(json, key, value ? "true" : "false");
}

void sm_json_begin_line(struct sm_json *json)
{
	json->break_line = true;
	sm_json_begin_object(json, NULL);
}

void sm_json_end_document(struct sm_json *json)
{
	sm_json_end_object(json);
	sm_buf_putc(json->out, '\n');
}

void sm_json_string_array(struct sm_json *json, const char *key, const char *const *texts, size_t count)
{
	sm_json_begin_array(json, key);
	for (size_t i = 0; i < count; i++)
		sm_json_string(json, NULL, texts[i]);
	sm_json_end_array(json);
}
