#include "import/selfprofile/file.h"

#include <inttypes.h>

static const struct {
	const char *name;
	enum sm_mm_kind kind;
} kinds[] = {
	{ "Query", SM_MM_KIND_QUERY },
	{ "GenericActivity", SM_MM_KIND_QUERY },
	{ "QueryBlocked", SM_MM_KIND_BLOCKED },
	{ "IncrementalLoadResult", SM_MM_KIND_LOAD },
	{ "IncrementalResultHashing", SM_MM_KIND_HASHING },
	{ "QueryCacheHit", SM_MM_KIND_CACHE_HIT },
	{ "QueryCacheHitCount", SM_MM_KIND_CACHE_HIT_COUNT },
	{ "ArtifactSize", SM_MM_KIND_ARTIFACT_SIZE },
	{ SM_MM_THREAD_NAME, SM_MM_KIND_THREAD_NAME },
	{ SM_MM_WARNING, SM_MM_KIND_WARNING },
	{ SM_MM_FINISHED, SM_MM_KIND_FINISHED },
};

bool sm_mm_recognise(const struct sm_input *input)
{
	/* The version's high bytes tell it from text that starts with the same letters. */
	return input->head_size >= SM_MM_HEADER_SIZE && !memcmp(input->head, SM_MM_MAGIC, 4) &&
	       sm_load32(input->head + 4) <= UINT16_MAX;
}

static size_t record_size(const struct sm_mm_file *file)
{
	return 2 * file->container.id_size + 4 * sizeof(uint32_t);
}

static struct sm_error *read_metadata(struct sm_mm_file *file)
{
	uint64_t offset = sm_mm_strings_offset(&file->strings, SM_MM_METADATA);

	file->metadata = (struct sm_mm_metadata){ .counter = SM_MM_NO_COUNTER, .unit = SM_MM_NO_COUNTER, .pid = -1 };
	SM_TRY(sm_mm_strings_text(&file->strings, offset, false, &file->text));
	if (!offset || file->strings.some_missing)
		return NULL;
	return sm_mm_metadata_parse(sm_buf_text(&file->text), &file->arena, &file->metadata);
}

static struct sm_error *parse(struct sm_mm_file *file, struct sm_mapped content)
{
	SM_TRY(sm_mm_container_parse(&file->container, content));
	file->event_count = sm_mm_stream_records(&file->container.streams[SM_MM_EVENTS], record_size(file));
	SM_TRY(sm_mm_strings_load(&file->strings, &file->container));
	return read_metadata(file);
}

struct sm_error *sm_mm_file_open(struct sm_input *input, bool with_arguments, struct sm_mm_file **out)
{
	SM_AUTO(sm_mm_file) *file = calloc(1, sizeof(*file));
	struct sm_mapped content;

	SM_TRY_ALLOC(file);
	file->name = input->name;
	file->with_arguments = with_arguments;
	SM_TRY(sm_input_map(input, &content));
	SM_TRY(sm_error_prefix(parse(file, content), "%s", file->name));
	if (sm_input_was_cut(input) && !file->container.cut_at)
		file->container.cut_at = content.size;
	*out = SM_TAKE(file);
	return NULL;
}

/* The length of the label or argument at @text, or 0 if it is empty or holds a control character. */
static size_t part_length(const char *text, const char *end)
{
	const char *at = text;

	while (at < end && sm_mm_is_label_byte((uint8_t)*at))
		at++;
	return at == end || *at == SM_MM_SEPARATOR ? (size_t)(at - text) : 0;
}

/* Appends @opening and the arguments up to the first bad one, if there are any. */
static bool format_arguments(const struct sm_buf *text, const char *opening, struct sm_buf *out)
{
	const char *at = sm_buf_text(text), *end = at + text->size;
	size_t length = part_length(at, end), count = 0;

	for (at += length; length && at < end && (length = part_length(at + 1, end)); at += 1 + length) {
		sm_buf_puts(out, count++ ? ", " : opening);
		sm_buf_add(out, at + 1, length);
	}
	return count;
}

static void format_label(const struct sm_buf *text, struct sm_buf *label)
{
	size_t length = part_length(sm_buf_text(text), sm_buf_text(text) + text->size);

	if (length)
		sm_buf_add(label, text->data, length);
	else
		sm_buf_puts(label, "<parse error>");
	if (format_arguments(text, "(", label))
		sm_buf_putc(label, ')');
}

struct sm_error *sm_mm_file_arguments(struct sm_mm_file *file, const struct sm_mm_event *event, const char **out)
{
	SM_TRY(sm_error_prefix(sm_mm_strings_text(&file->strings, event->text, false, &file->text), "%s", file->name));
	sm_buf_truncate(&file->label, 0);
	*out = format_arguments(&file->text, "", &file->label) ? file->label.data : NULL;
	return sm_buf_check(&file->label);
}

static struct sm_error *learn_label(struct sm_mm_file *file, uint64_t offset, uint32_t *label)
{
	SM_TRY(sm_mm_strings_text(&file->strings, offset, !file->with_arguments, &file->text));
	sm_buf_truncate(&file->label, 0);
	/* The text is lost, but its place still tells one activity from another. */
	if (offset && offset >= file->strings.data.count)
		sm_buf_printf(&file->label, "<unknown %" PRIu64 ">", offset);
	else
		format_label(&file->text, &file->label);
	SM_TRY(sm_buf_check(&file->label));
	SM_TRY(sm_intern(&file->labels, file->label.data, file->label.size, label));
	return sm_map_put(&file->labels_by_offset, offset, *label);
}

static struct sm_error *learn_kind(struct sm_mm_file *file, uint64_t id, uint64_t *known)
{
	enum sm_mm_kind kind = SM_MM_KIND_OTHER;
	uint32_t name;

	SM_TRY(sm_mm_strings_text(&file->strings, sm_mm_strings_offset(&file->strings, id), false, &file->text));
	SM_TRY(sm_intern(&file->kind_names, sm_buf_text(&file->text), file->text.size, &name));
	for (size_t i = 0; i < SM_COUNT(kinds); i++)
		if (!strcmp(kinds[i].name, sm_buf_text(&file->text)))
			kind = kinds[i].kind;
	file->finished |= kind == SM_MM_KIND_FINISHED;
	*known = sm_key(kind, name);
	return sm_map_put(&file->kinds_by_id, id, *known);
}

static inline struct sm_error *decode(struct sm_mm_file *file, const uint8_t *at, struct sm_mm_event *event)
{
	unsigned id_size = file->container.id_size;
	uint64_t kind_id = sm_mm_load_id(at, id_size), kind = sm_map_get(&file->kinds_by_id, kind_id, UINT64_MAX);
	uint64_t offset = sm_mm_strings_offset(&file->strings, sm_mm_load_id(at + id_size, id_size));
	const uint8_t *values = at + 2 * id_size;
	uint64_t high_halves = sm_load32(values + 12);

	if (kind == UINT64_MAX)
		SM_TRY(learn_kind(file, kind_id, &kind));
	*event = (struct sm_mm_event){
		.start = sm_load32(values + 4) | high_halves >> 16 << 32,
		.end = sm_load32(values + 8) | (high_halves & 0xffff) << 32,
		.text = offset,
		.thread = sm_load32(values),
		.depth = file->metadata.from_region_api && kind_id < SM_MM_METADATA ? (uint32_t)kind_id : 0,
		.label = (uint32_t)sm_map_get(&file->labels_by_offset, offset, SM_NONE),
		.kind_name = (uint32_t)kind,
		.kind = (enum sm_mm_kind)(kind >> 32),
	};
	if (event->start > event->end && sm_mm_is_interval(event))
		return sm_error_new(SM_ERROR_FORMAT, "it ends at %" PRIu64 ", before it starts at %" PRIu64, event->end,
				    event->start);
	return event->label == SM_NONE ? learn_label(file, offset, &event->label) : NULL;
}

struct sm_error *sm_mm_file_decode(struct sm_mm_file *file, uint64_t first, size_t count)
{
	size_t size = record_size(file);

	sm_mm_stream_copy(&file->container.streams[SM_MM_EVENTS], SM_MM_HEADER_SIZE + first * size, count * size,
			  file->records);
	for (size_t i = 0; i < count; i++) {
		struct sm_error *error = decode(file, file->records + i * size, &file->events[i]);

		if (error)
			return sm_error_prefix(error, "%s: event %" PRIu64, file->name, first + i + 1);
	}
	return NULL;
}

struct sm_error *sm_mm_file_warn(const struct sm_mm_file *file, struct sm_warnings *warnings)
{
	uint64_t stored = file->container.streams[SM_MM_EVENTS].size;

	if (file->container.cut_at)
		SM_TRY(sm_warn(warnings, "%s: the file is cut short after byte %" PRIu64 "; later events are missing.",
			       file->name, file->container.cut_at));
	else if (stored > SM_MM_HEADER_SIZE + file->event_count * record_size(file))
		SM_TRY(sm_warn(warnings, "%s: the last event is cut short, and is left out.", file->name));

	if (!file->metadata.command)
		return sm_warn(
			warnings,
			"%s: the string data is missing, as when rustc is killed: it writes names last. The %" PRIu64
			" events keep their nesting and values, but their counter, unit and most or all names are "
			"unknown. Profile a run that finishes.",
			file->name, file->event_count);
	if (file->strings.some_missing)
		return sm_warn(warnings, "%s: some names are missing and shown as <unknown>; was the process killed?",
			       file->name);
	return NULL;
}

void sm_mm_file_free(struct sm_mm_file *file)
{
	if (!file)
		return;
	sm_intern_clear(&file->labels);
	sm_intern_clear(&file->kind_names);
	sm_mm_container_clear(&file->container);
	sm_mm_strings_clear(&file->strings);
	sm_map_clear(&file->labels_by_offset);
	sm_map_clear(&file->kinds_by_id);
	sm_buf_clear(&file->text);
	sm_buf_clear(&file->label);
	sm_arena_clear(&file->arena);
	free(file);
}
