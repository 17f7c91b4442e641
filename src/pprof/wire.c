#include "pprof/wire.h"

enum { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };

static uint64_t varint(struct sm_cursor *cur)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = sm_cursor_u8(cur);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cur->failed = true;
	return 0;
}

bool sm_pprof_next_field(struct sm_cursor *cur, struct sm_pprof_field *field)
{
	const uint8_t *start = cur->at;
	uint64_t tag = varint(cur);

	*field = (struct sm_pprof_field){ .number = tag >> 3, .content = sm_cursor_of(NULL, 0, false) };
	switch (tag & 7) {
	case WIRE_VARINT:
		varint(cur);
		break;
	case WIRE_64_BITS:
		sm_cursor_take(cur, 8);
		break;
	case WIRE_BYTES:
		field->content = sm_cursor_split(cur, varint(cur));
		field->has_content = true;
		break;
	case WIRE_32_BITS:
		sm_cursor_take(cur, 4);
		break;
	default:
		return false;
	}
	field->whole = sm_cursor_of(start, (size_t)(cur->at - start), false);
	return field->number && !cur->failed;
}
