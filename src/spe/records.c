#include "spe/records.h"

/* Of the packets that a record has at most once, those that are used. */
enum part { PC = 1, ADDRESS = 2, LATENCY = 4, OPERATION = 8, EVENTS = 16, SOURCE = 32, LAST = 64, INVALID = 128 };

enum { PADDING = 0, END = 1, TIMESTAMP = 0x71, LONGEST_RECORD = 2048 };

#define ADDRESS_BITS ((1ULL << 56) - 1)

/* The top byte is left out, or is a tag. */
static uint64_t whole_address(uint64_t payload)
{
	return payload >> 55 & 1 ? payload | ~ADDRESS_BITS : payload & ADDRESS_BITS;
}

static enum part take_address(unsigned index, uint64_t payload, struct sm_spe_record *record)
{
	enum { INSTRUCTION = 0, DATA = 2 };

	if (index == DATA)
		record->address = whole_address(payload);
	if (index != INSTRUCTION)
		return index == DATA ? ADDRESS : 0;
	record->pc = whole_address(payload);
	record->in_kernel = payload >> 61 & 3; /* the exception level */
	return PC;
}

static enum part take_operation(unsigned class_of, uint64_t subclass, struct sm_spe_record *record)
{
	enum { MEMORY = 1, BRANCH = 2, EXTENDED_MASK = 0xe2, EXTENDED = 2, ATOMIC_OR_EXCLUSIVE = 0xc };

	record->operation = class_of == BRANCH	 ? SM_SPE_BRANCH
			    : class_of != MEMORY ? SM_SPE_OTHER
			    : subclass & 1	 ? SM_SPE_STORE
						 : SM_SPE_LOAD;
	record->is_atomic =
		class_of == MEMORY && (subclass & EXTENDED_MASK) == EXTENDED && subclass & ATOMIC_OR_EXCLUSIVE;
	return OPERATION;
}

static enum part take_packet(struct sm_cursor *cur, struct sm_spe_record *record)
{
	unsigned header = sm_cursor_u8(cur), high_index = 0;
	bool is_extended = (header & 0xfc) == 0x20;

	if (is_extended) {
		high_index = (header & 3) << 3;
		header = sm_cursor_u8(cur);
	}
	if (header == PADDING || (header == END && !is_extended))
		return header == END ? LAST : 0;

	size_t size = 1U << (header >> 4 & 3);
	const uint8_t *bytes = sm_cursor_take(cur, size);
	uint64_t payload = 0;
	for (size_t i = size; bytes && i--;)
		payload = payload << 8 | bytes[i];
	if ((header & 0xf8) == 0xb0)
		return take_address(high_index | (header & 7), payload, record);
	if ((header & 0xf8) == 0x98) { /* a counter; the first is the whole latency */
		if (high_index | (header & 7))
			return 0;
		record->latency = (uint32_t)payload;
		return LATENCY;
	}
	if (is_extended)
		return INVALID;
	if (header == TIMESTAMP) {
		record->timestamp = payload;
		return LAST;
	}
	if ((header & 0xcf) == 0x42) {
		record->events = payload;
		return EVENTS;
	}
	if ((header & 0xcf) == 0x43) {
		record->source = (uint16_t)payload;
		record->has_source = true;
		return SOURCE;
	}
	if ((header & 0xfc) == 0x64) {
		record->context = (uint32_t)payload ?: record->context;
		record->has_context = true;
		return 0;
	}
	return (header & 0xfc) == 0x48 ? take_operation(header & 3, payload, record) : INVALID;
}

static bool take_record(struct sm_cursor *cur, struct sm_spe_record *record)
{
	const uint8_t *start = cur->at;
	unsigned seen = 0;

	*record = (struct sm_spe_record){ 0 };
	while (!(seen & LAST)) {
		enum part part = take_packet(cur, record);

		if (cur->failed || part & (seen | INVALID) || cur->at - start > LONGEST_RECORD)
			return false;
		seen |= part;
	}
	return seen & PC && seen & OPERATION;
}

bool sm_spe_next(struct sm_spe_reader *reader, struct sm_spe_record *record)
{
	for (bool is_lost = false; sm_cursor_left(&reader->bytes); reader->bytes.at++) {
		struct sm_cursor cur = reader->bytes;

		if (*cur.at == PADDING)
			continue;
		/* After damage, only a record that starts with its instruction's address is believed. */
		if ((!is_lost || *cur.at == 0xb0) && take_record(&cur, record)) {
			reader->bytes = cur;
			return true;
		}
		is_lost = true;
		reader->first_damage = reader->first_damage ?: reader->bytes.at;
		reader->damaged++;
	}
	return false;
}
