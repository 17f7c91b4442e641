#include "model/tracepoint.h"

struct sm_cursor sm_tracepoint_content(const struct sm_tracepoint_field *field, struct sm_cursor raw)
{
	struct sm_cursor cur = raw;
	uint64_t size = field->size;

	sm_cursor_take(&cur, field->offset);
	if (field->place == SM_PLACE_REST) {
		size = sm_cursor_left(&cur);
	} else if (field->place != SM_PLACE_FIXED) {
		uint32_t location = sm_cursor_u32(&cur);

		if (field->place == SM_PLACE_DYNAMIC)
			cur.at = raw.at;
		sm_cursor_take(&cur, location & 0xffff);
		size = location >> 16;
	}

	struct sm_cursor content = sm_cursor_split(&cur, size);
	content.failed |= cur.failed;
	return content;
}

uint64_t sm_tracepoint_take_item(const struct sm_tracepoint_field *field, struct sm_cursor *content)
{
	uint64_t value = field->item_size == 1	 ? sm_cursor_u8(content)
			 : field->item_size == 2 ? sm_cursor_u16(content)
			 : field->item_size == 4 ? sm_cursor_u32(content)
						 : sm_cursor_u64(content);
	uint64_t sign = field->kind == SM_KIND_SIGNED ? 1ULL << (8 * field->item_size - 1) : 0;

	return (value ^ sign) - sign;
}
