#include "pprof/message.h"

#include <inttypes.h>

#include "base/buf.h"
#include "base/cursor.h"

#define ABSENT UINT64_MAX

/* Two bytes can unpack to a hundred, and compress to nearly nothing. Real tables need a tenth of this. */
enum { FREE_MIB = 64, BUDGET_RATIO = 256 };

enum { FIELD_SAMPLE = 2, FIELD_STRING = 6 };
enum { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };

/* The outermost fields are read by hand, so that samples need not all be unpacked at once. */
struct field {
	uint64_t number;
	struct sm_cursor whole;	  /* with its tag */
	struct sm_cursor content; /* of a string or message; else empty */
	bool has_content;
};

struct unpacking {
	struct sm_arena *arena;
	uint64_t budget, used;
};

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

/* False if the next field is cut short or is no field. */
static bool next_field(struct sm_cursor *cur, struct field *field)
{
	const uint8_t *start = cur->at;
	uint64_t tag = varint(cur);

	*field = (struct field){ .number = tag >> 3, .content = sm_cursor_of(NULL, 0, false) };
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

/* Text has no byte 0 or 8, so these cannot mistake it. */
bool sm_pprof_recognise(const struct sm_input *input)
{
	enum { FIRST_FIELD_TAG = 8, MAX_FIELD = 31 };
	struct sm_cursor cur = sm_cursor_of(input->head, input->head_size, false);
	struct field field;

	while (next_field(&cur, &field) && field.number <= MAX_FIELD) {
		size_t size = sm_cursor_left(&field.content);
		bool starts_with_number = size && *field.content.at == FIRST_FIELD_TAG;

		if ((field.number < FIELD_STRING && starts_with_number) ||
		    (field.number == FIELD_STRING && field.has_content && !size))
			return true;
	}
	return false;
}

static void *allocate(void *context, size_t size)
{
	struct unpacking *unpacking = context;

	unpacking->used += size;
	return unpacking->used > unpacking->budget ? NULL : sm_arena_alloc(unpacking->arena, size + !size);
}

static void keep(void *context, void *pointer)
{
	(void)context;
	(void)pointer;
}

static struct sm_error *check_budget(const struct unpacking *unpacking)
{
	if (unpacking->used <= unpacking->budget)
		return NULL;
	return sm_error_new(SM_ERROR_LIMIT,
			    "it unpacks to over %d MiB plus %d times the file's size, which is the limit", FREE_MIB,
			    BUDGET_RATIO);
}

static struct sm_error *check_string(const struct sm_pprof_message *message, int64_t index)
{
	if ((uint64_t)index >= message->head->n_strings)
		return sm_error_new(SM_ERROR_FORMAT,
				    "it refers to string %" PRId64 " and has only %zu; is it cut short?", index,
				    message->head->n_strings);
	return NULL;
}

static struct sm_error *add_id(struct sm_map *ids, const char *kind, uint64_t id, uint64_t value)
{
	if (sm_map_get(ids, id, ABSENT) != ABSENT)
		return sm_error_new(SM_ERROR_FORMAT, "two %ss have the id %" PRIu64, kind, id);
	return sm_map_put(ids, id, value);
}

static struct sm_error *check_locations(struct sm_pprof_message *message)
{
	for (size_t i = 0; i < message->head->n_locations; i++) {
		const SmPprof__Location *location = message->head->locations[i];

		SM_TRY(add_id(&message->locations, "location", location->id, i));
		for (size_t line = 0; line < location->n_lines; line++)
			if (!sm_pprof_function(message, location->lines[line]->function))
				return sm_error_new(SM_ERROR_FORMAT,
						    "location %" PRIu64 " is in function %" PRIu64 ", which is missing",
						    location->id, location->lines[line]->function);
	}
	return NULL;
}

static struct sm_error *check_head(struct sm_pprof_message *message)
{
	const SmPprof__Profile *head = message->head;

	SM_TRY(check_string(message, 0));
	SM_TRY(check_string(message, head->default_column));
	for (size_t i = 0; i < head->n_columns; i++) {
		SM_TRY(check_string(message, head->columns[i]->name));
		SM_TRY(check_string(message, head->columns[i]->unit));
	}
	for (size_t i = 0; i < head->n_comments; i++)
		SM_TRY(check_string(message, head->comments[i]));
	for (size_t i = 0; i < head->n_mappings; i++) {
		SM_TRY(check_string(message, head->mappings[i]->path));
		SM_TRY(check_string(message, head->mappings[i]->build_id));
		SM_TRY(add_id(&message->mappings, "mapping", head->mappings[i]->id, (uintptr_t)head->mappings[i]));
	}
	for (size_t i = 0; i < head->n_functions; i++) {
		SM_TRY(check_string(message, head->functions[i]->name));
		SM_TRY(check_string(message, head->functions[i]->linkage_name));
		SM_TRY(check_string(message, head->functions[i]->file));
		SM_TRY(add_id(&message->functions, "function", head->functions[i]->id, (uintptr_t)head->functions[i]));
	}
	return check_locations(message);
}

struct sm_error *sm_pprof_open(const uint8_t *bytes, size_t size, uint64_t stored_size,
			       struct sm_pprof_message *message)
{
	struct unpacking unpacking = { &message->head_arena, ((uint64_t)FREE_MIB << 20) + BUDGET_RATIO * stored_size };
	ProtobufCAllocator allocator = { allocate, keep, &unpacking };
	struct sm_cursor cur = sm_cursor_of(bytes, size, false);
	SM_SCOPED(sm_buf) head = { 0 };
	struct field field;

	*message = (struct sm_pprof_message){ .bytes = bytes, .size = size, .budget = unpacking.budget };
	while (sm_cursor_left(&cur)) {
		size_t at = size - sm_cursor_left(&cur);

		if (!next_field(&cur, &field))
			return sm_error_new(SM_ERROR_FORMAT, "the pprof field at byte %zu is damaged or cut short", at);
		if (field.number == FIELD_SAMPLE && field.has_content)
			continue;
		unpacking.used += sm_cursor_left(&field.whole);
		SM_TRY(check_budget(&unpacking));
		sm_buf_add(&head, field.whole.at, sm_cursor_left(&field.whole));
	}
	SM_TRY(sm_buf_check(&head));
	message->head = sm_pprof__profile__unpack(&allocator, head.size, (const uint8_t *)sm_buf_text(&head));
	SM_TRY(check_budget(&unpacking));
	if (!message->head)
		return sm_error_new(SM_ERROR_FORMAT, "its pprof tables of names and addresses are damaged");
	return check_head(message);
}

static struct sm_error *check_sample(const struct sm_pprof_message *message, const SmPprof__Sample *sample)
{
	if (!sample)
		return sm_error_new(SM_ERROR_FORMAT, "it is damaged");
	if (sample->n_values != message->head->n_columns)
		return sm_error_new(SM_ERROR_FORMAT, "it has %zu values for %zu sample types", sample->n_values,
				    message->head->n_columns);
	for (size_t i = 0; i < sample->n_labels; i++) {
		SM_TRY(check_string(message, sample->labels[i]->key));
		SM_TRY(check_string(message, sample->labels[i]->text));
	}
	return NULL;
}

struct sm_error *sm_pprof_next_sample(struct sm_pprof_message *message, size_t *at, const SmPprof__Sample **sample)
{
	enum { BYTES_BETWEEN_RELEASES = 16 << 10 };
	struct unpacking unpacking = { &message->sample_arena, message->budget };
	ProtobufCAllocator allocator = { allocate, keep, &unpacking };
	struct sm_cursor cur = sm_cursor_of(message->bytes + *at, message->size - *at, false);
	struct field field;

	if (message->sample_bytes > BYTES_BETWEEN_RELEASES) {
		sm_arena_clear(&message->sample_arena);
		message->sample_bytes = 0;
	}
	while (next_field(&cur, &field)) {
		if (field.number != FIELD_SAMPLE)
			continue;
		*at = (size_t)(cur.at - message->bytes);
		message->sample_bytes += sm_cursor_left(&field.whole);
		*sample = sm_pprof__sample__unpack(&allocator, sm_cursor_left(&field.content), field.content.at);
		return sm_error_prefix(check_budget(&unpacking) ?: check_sample(message, *sample),
				       "the sample at byte %td", field.whole.at - message->bytes);
	}
	*sample = NULL;
	return NULL;
}

struct sm_error *sm_pprof_find_location(const struct sm_pprof_message *message, uint64_t id, size_t *index)
{
	uint64_t place = sm_map_get(&message->locations, id, ABSENT);

	if (place == ABSENT)
		return sm_error_new(SM_ERROR_FORMAT, "its location %" PRIu64 " is missing", id);
	*index = place;
	return NULL;
}

const SmPprof__Function *sm_pprof_function(const struct sm_pprof_message *message, uint64_t id)
{
	return (const void *)(uintptr_t)sm_map_get(&message->functions, id, 0);
}

const SmPprof__Mapping *sm_pprof_mapping(const struct sm_pprof_message *message, uint64_t id)
{
	return (const void *)(uintptr_t)sm_map_get(&message->mappings, id, 0);
}

void sm_pprof_message_clear(struct sm_pprof_message *message)
{
	sm_map_clear(&message->mappings);
	sm_map_clear(&message->locations);
	sm_map_clear(&message->functions);
	sm_arena_clear(&message->head_arena);
	sm_arena_clear(&message->sample_arena);
}
