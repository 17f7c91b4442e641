#include "perfdata/tracing.h"

#include "base/text.h"

struct reader {
	struct sm_arena *arena;
	struct sm_traced_kernel *kernel;
	struct sm_map tracepoints; /* by id: a pointer */
};

static void reader_clear(struct reader *reader)
{
	sm_map_clear(&reader->tracepoints);
}

/* The number after @label, which must be there and fit in 32 bits. */
static bool find_number(const char *text, const char *label, uint32_t *value)
{
	const char *at = strstr(text, label);
	char *end;

	if (!at)
		return false;

	unsigned long long number = strtoull(at += strlen(label), &end, 10);
	*value = (uint32_t)number;
	return end > at && number <= UINT32_MAX;
}

static bool is_item_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* Where the format gives no count, only the type tells. Items of other types are shown as their bytes. */
static uint8_t item_size_of(const char *type, uint8_t long_size)
{
	const struct {
		const char *word;
		uint8_t size;
	} types[] = { { "*", long_size }, { "64", 8 },	  { "long long", 8 }, { "long", long_size }, { "32", 4 },
		      { "16", 2 },	  { "short", 2 }, { "8", 1 },	      { "int", 4 } };

	for (size_t i = 0; i < SM_COUNT(types); i++)
		if (strstr(type, types[i].word))
			return types[i].size;
	return 1;
}

/* @line is like "char comm[16]; offset:8; size:16; signed:0;" or "__data_loc char[] name; ...", and gets cut up. */
static bool parse_field(char *line, uint8_t long_size, struct sm_tracepoint_field *field)
{
	char *end = strchr(line, ';');
	uint32_t is_signed = 0;

	if (!end || !find_number(end, "offset:", &field->offset) || !find_number(end, "size:", &field->size))
		return false;
	find_number(end, "signed:", &is_signed);
	*end = 0;

	char *bracket = sm_ends_with(line, "]") ? strchr(line, '[') : NULL;
	uint64_t count = bracket ? strtoull(bracket + 1, &end, 10) : 0;
	count = bracket && *end == ']' ? count : 0;
	if (bracket)
		*bracket = 0;

	char *space = strrchr(line, ' ');
	if (!space || !space[1])
		return false;
	*space = 0;
	field->name = space + 1 + strspn(space + 1, "*");
	field->place = sm_starts_with(line, "__data_loc")  ? SM_PLACE_DYNAMIC
		       : sm_starts_with(line, "__rel_loc") ? SM_PLACE_RELATIVE
		       : field->size			   ? SM_PLACE_FIXED
							   : SM_PLACE_REST;
	field->is_array = bracket || field->place != SM_PLACE_FIXED || !is_item_size(field->size);
	field->kind = strchr(line, '*') || space[1] == '*' ? SM_KIND_POINTER
		      : is_signed			   ? SM_KIND_SIGNED
							   : SM_KIND_UNSIGNED;
	if (field->is_array && field->kind != SM_KIND_POINTER && strstr(line, "char") && !strstr(line, "signed"))
		field->kind = SM_KIND_TEXT;
	if (!field->is_array)
		field->item_size = (uint8_t)field->size;
	else if (count && is_item_size(field->size / count))
		field->item_size = (uint8_t)(field->size / count);
	else
		field->item_size = item_size_of(line, long_size);
	return true;
}

/* Cuts @lines, a copy of the format, into the names. False if it is damaged. */
static bool parse_lines(char *lines, struct sm_tracepoint *tracepoint, struct sm_tracepoint_field *fields)
{
	for (char *line; (line = strsep(&lines, "\n"));) {
		line += strspn(line, " \t");
		if (sm_starts_with(line, "name: ")) {
			tracepoint->name = line + strlen("name: ");
		} else if (sm_starts_with(line, "field:")) {
			struct sm_tracepoint_field *field = &fields[tracepoint->field_count];

			if (!parse_field(line + strlen("field:"), tracepoint->kernel->long_size, field))
				return false;
			tracepoint->field_count += !sm_starts_with(field->name, "common_");
		} else if (sm_starts_with(line, "print fmt:")) {
			for (const char *at = line; (at = strstr(at, "%p")); at += 2)
				tracepoint->prints_symbols |= at[2] && strchr("sSfF", at[2]);
			break;
		}
	}
	return tracepoint->name && *tracepoint->name;
}

static struct sm_error *copy_text(struct reader *reader, struct sm_cursor text, char **copy)
{
	SM_TRY_ALLOC(*copy = sm_arena_copy(reader->arena, (const char *)text.at, sm_cursor_left(&text)));
	return NULL;
}

static struct sm_error *read_format(struct reader *reader, const char *system, struct sm_cursor text)
{
	struct sm_tracepoint *tracepoint = sm_arena_alloc(reader->arena, sizeof(*tracepoint));
	struct sm_tracepoint_field *fields;
	char *format, *lines;
	size_t most = 1;
	uint32_t id;

	SM_TRY_ALLOC(tracepoint);
	SM_TRY(copy_text(reader, text, &format));
	SM_TRY(copy_text(reader, text, &lines));
	for (const char *at = format; (at = strstr(at, "field:")); at++)
		most++;
	SM_TRY_ALLOC(fields = sm_arena_alloc(reader->arena, most * sizeof(*fields)));
	*tracepoint = (struct sm_tracepoint){
		.system = system, .format = format, .kernel = reader->kernel, .fields = fields
	};
	if (!find_number(format, "\nID:", &id) || !parse_lines(lines, tracepoint, fields))
		return NULL;
	return sm_map_put(&reader->tracepoints, id, (uintptr_t)tracepoint);
}

/* @system must last as long as the header. */
static struct sm_error *read_system(struct reader *reader, const char *system, struct sm_cursor *data)
{
	for (uint32_t count = sm_cursor_u32(data); count && !data->failed; count--) {
		struct sm_cursor text = sm_cursor_split(data, sm_cursor_u64(data));

		if (sm_cursor_left(&text))
			SM_TRY(read_format(reader, system, text));
	}
	return NULL;
}

static struct sm_error *read_all(struct reader *reader, struct sm_cursor data)
{
	static const char magic[] = "\027\010Dtracing";
	char *strings;

	if (!sm_starts_with(sm_cursor_string(&data), magic)) /* the version follows it */
		return NULL;
	SM_TRY_ALLOC(reader->kernel = sm_arena_alloc(reader->arena, sizeof(*reader->kernel)));
	reader->kernel->is_big_endian = sm_cursor_u8(&data);
	reader->kernel->long_size = sm_cursor_u8(&data) == 4 ? 4 : 8;
	data.swap = reader->kernel->is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	sm_cursor_u32(&data);	      /* the page size */
	for (int i = 0; i < 2; i++) { /* header_page and header_event */
		sm_cursor_string(&data);
		sm_cursor_take(&data, sm_cursor_u64(&data));
	}
	SM_TRY(read_system(reader, "ftrace", &data));
	for (uint32_t count = sm_cursor_u32(&data); count && !data.failed; count--) {
		const char *system = sm_arena_strdup(reader->arena, sm_cursor_string(&data));

		SM_TRY_ALLOC(system);
		SM_TRY(read_system(reader, system, &data));
	}
	sm_cursor_take(&data, sm_cursor_u32(&data)); /* kallsyms, which perf leaves empty */
	SM_TRY(copy_text(reader, sm_cursor_split(&data, sm_cursor_u32(&data)), &strings));
	reader->kernel->strings = strings;
	return NULL;
}

struct sm_error *sm_perf_read_tracing(struct sm_perf_header *header, struct sm_cursor data)
{
	SM_SCOPED(reader) reader = { .arena = &header->arena };

	if (!data.at)
		return NULL;
	SM_TRY(read_all(&reader, data));
	sm_vec_each (event, &header->events)
		if (event->attr.type == PERF_TYPE_TRACEPOINT)
			event->tracepoint =
				(const void *)(uintptr_t)sm_map_get(&reader.tracepoints, event->attr.config, 0);
	return NULL;
}
