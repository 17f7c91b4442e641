#include "unwind/text.h"

enum { LINES = 1 << 15 };

struct sm_decoder {
	struct sm_x86_decoder *x86; /* NULL on arm64 */
	struct {
		const uint8_t *bytes;
		struct sm_operation instruction;
	} lines[LINES];
};

struct sm_error *sm_decoder_new(const struct sm_architecture *architecture, struct sm_decoder **out)
{
	SM_TRY_ALLOC(*out = calloc(1, sizeof(**out)));
	return sm_architecture_has_link_register(architecture) ? NULL : sm_x86_decoder_new(architecture, &(*out)->x86);
}

const struct sm_operation *sm_decode(struct sm_decoder *decoder, const struct sm_text *text, uint64_t address)
{
	static const struct sm_operation outside = { .size = 1, .flow = SM_FLOW_TRAP };

	if (!sm_text_holds(text, address))
		return &outside;

	const uint8_t *bytes = text->bytes + (address - text->start);
	size_t left = text->size - (address - text->start), line = (uintptr_t)bytes / (decoder->x86 ? 1 : 4) % LINES;
	if (decoder->lines[line].bytes != bytes) {
		decoder->lines[line].bytes = bytes;
		decoder->lines[line].instruction =
			decoder->x86 ? sm_x86_decode(decoder->x86, bytes, left) : sm_arm64_decode(bytes, left);
	}
	return &decoder->lines[line].instruction;
}

bool sm_decode_call_before(struct sm_decoder *decoder, const struct sm_text *text, uint64_t address, uint64_t *target)
{
	/* x86 cannot be read backwards, so each length of a call is tried, less its prefixes. */
	static const uint8_t sizes[] = { 4, 5, 2, 3, 6, 7 };
	bool found = false;

	*target = 0;
	for (size_t i = 0; i < (decoder->x86 ? SM_COUNT(sizes) : 1); i++) {
		uint64_t at = address - sizes[i];

		if (!sm_text_holds(text, at) ||
		    (decoder->x86 && text->bytes[at - text->start] != 0xe8 && text->bytes[at - text->start] != 0xff))
			continue;

		const struct sm_operation *call = sm_decode(decoder, text, at);
		if (call->flow != SM_FLOW_CALL || call->size != sizes[i])
			continue;
		found = true;
		*target = call->is_direct ? at + (uint64_t)call->distance : 0;
		if (sm_text_holds(text, *target))
			break;
	}
	return found;
}

void sm_decoder_free(struct sm_decoder *decoder)
{
	if (decoder)
		sm_x86_decoder_free(decoder->x86);
	free(decoder);
}
