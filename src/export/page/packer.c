#include "export/page/packer.h"

#include "base/deflate.h"
#include "export/flame/drawing.h"
#include "export/flame/families.h"

void sm_pack_text(struct sm_buf *column, const char *text)
{
	sm_buf_varint(column, strlen(text));
	sm_buf_puts(column, text);
}

void sm_pack_metric_info(struct sm_json *json, const struct sm_metric *metric)
{
	sm_json_string(json, "name", metric->name);
	sm_json_string(json, "expr", metric->expr);
	sm_json_string(json, "description", metric->description);
	sm_json_double(json, "scale", metric->scale);
	sm_json_string(json, "unit", metric->unit);
	sm_json_signed(json, "better", (metric->better == SM_BETTER_HIGHER) - (metric->better == SM_BETTER_LOWER));
}

static void pack_names(struct sm_buf *out, const struct sm_view *view)
{
	size_t size = 0;

	sm_vec_each (label, &view->labels)
		size += strlen(label->name) + 1;
	sm_buf_varint(out, size);
	sm_vec_each (label, &view->labels)
		sm_buf_add(out, label->name, strlen(label->name) + 1);
}

static struct sm_error *pack_modules(struct sm_packer *packer, const struct sm_view *view)
{
	SM_SCOPED(sm_intern) modules = { 0 };

	sm_vec_each (label, &view->labels) {
		uint32_t id;

		SM_TRY(sm_intern(&modules, label->module, strlen(label->module), &id));
		sm_buf_varint(&packer->columns, id);
	}
	sm_json_begin_array(&packer->json, "modules");
	sm_vec_each (module, &modules.entries)
		sm_json_string(&packer->json, NULL, module->bytes);
	sm_json_end_array(&packer->json);
	return NULL;
}

static struct sm_error *pack_families(struct sm_packer *packer, const struct sm_view *view, uint32_t event)
{
	SM_SCOPED(sm_families) families = { 0 };

	SM_TRY(sm_families_find(view, event, &families));
	sm_buf_add(&packer->columns, families.of_label, view->labels.count);
	sm_json_bool(&packer->json, "groupsAreModules", families.are_modules);
	sm_json_begin_array(&packer->json, "groups");
	for (size_t i = 0; i < SM_COUNT(families.names); i++)
		sm_json_string(&packer->json, NULL, families.names[i]);
	sm_json_end_array(&packer->json);
	return NULL;
}

struct sm_error *sm_packer_begin(struct sm_packer *packer, const struct sm_page_heading *heading,
				 const struct sm_view *view, uint32_t event)
{
	struct sm_json *json = &packer->json;

	json->out = &packer->header;
	sm_json_begin_object(json, NULL);
	sm_json_string(json, "kind", heading->kind);
	sm_json_string(json, "title", heading->title);
	sm_json_string(json, "origin", heading->origin);
	sm_json_strings(json, "warnings", &heading->warnings->texts);
	sm_json_strings(json, "notes", &heading->notes->plain.texts);
	sm_json_strings(json, "alarms", &heading->notes->alarms.texts);
	sm_json_unsigned(json, "labels", view->labels.count);
	sm_json_unsigned(json, "nodes", view->rows.count);

	pack_names(&packer->columns, view);
	SM_TRY(pack_modules(packer, view));
	sm_vec_each (label, &view->labels)
		sm_buf_varint(&packer->columns, label->flags);
	SM_TRY(pack_families(packer, view, event));
	for (sm_row_id row = 0; row < view->rows.count; row++)
		sm_buf_varint(&packer->columns, row ? view->rows.items[row].label : 0);
	for (sm_row_id row = 0; row < view->rows.count; row++)
		sm_buf_varint(&packer->columns, view->rows.items[row].end - row - 1);
	return NULL;
}

static void add_base64(struct sm_buf *out, const uint8_t *bytes, size_t size)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	size_t start = out->size;

	sm_buf_repeat(out, '=', (size + 2) / 3 * 4);
	if (out->failed)
		return;

	char *text = out->data + start;
	for (size_t at = 0; at < size; at += 3, text += 4) {
		size_t count = SM_MIN(size - at, 3);
		uint32_t bits = (uint32_t)bytes[at] << 16 | (count > 1 ? bytes[at + 1] << 8 : 0) |
				(count > 2 ? bytes[at + 2] : 0);

		text[0] = digits[bits >> 18];
		text[1] = digits[bits >> 12 & 63];
		text[2] = count > 1 ? digits[bits >> 6 & 63] : '=';
		text[3] = count > 2 ? digits[bits & 63] : '=';
	}
}

struct sm_error *sm_packer_write(struct sm_packer *packer, struct sm_output *output)
{
	SM_SCOPED(sm_buf) whole = { 0 };
	SM_SCOPED(sm_buf) packed = { 0 };

	sm_json_end_object(&packer->json);
	SM_TRY(sm_buf_check(&packer->header));
	SM_TRY(sm_buf_check(&packer->columns));
	sm_buf_varint(&whole, packer->header.size);
	sm_buf_add(&whole, packer->header.data, packer->header.size);
	sm_buf_add(&whole, packer->columns.data, packer->columns.size);
	SM_TRY(sm_deflate(&whole, SM_AS_ZLIB, &packed));
	sm_buf_puts(&output->buf, sm_page_template);
	if (packer->plain.size) {
		sm_buf_puts(&output->buf, "<noscript><pre>");
		sm_xml_text(&output->buf, packer->plain.data);
		sm_buf_puts(&output->buf, "</pre></noscript>\n");
	}
	sm_buf_puts(&output->buf, "<script id=\"data\" type=\"application/octet-stream\">");
	add_base64(&output->buf, (const uint8_t *)packed.data, packed.size);
	sm_buf_puts(&output->buf, "</script>\n</body>\n</html>\n");
	return NULL;
}

void sm_packer_clear(struct sm_packer *packer)
{
	sm_buf_clear(&packer->header);
	sm_buf_clear(&packer->columns);
	sm_buf_clear(&packer->plain);
}
