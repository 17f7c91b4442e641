/* Finds the events, features and records of a perf.data, whichever way it is packed. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "perfdata/describe.h"
#include "perfdata/expand.h"

enum { SECTION_SIZE = 16, RELEASE_STEP = 4 << 20 };

struct section {
	uint64_t offset, size;
};

static bool has_magic(const uint8_t *bytes, size_t size)
{
	return size >= 8 && (sm_load64(bytes) == SM_PERF_MAGIC || sm_load64(bytes) == __builtin_bswap64(SM_PERF_MAGIC));
}

bool sm_perf_recognise(const struct sm_input *input)
{
	SM_SCOPED(sm_buf) path = { 0 };
	SM_SCOPED(sm_mapped) data = { 0 };

	if (!input->is_directory)
		return has_magic(input->head, input->head_size) ||
		       (input->head_size >= 8 && !memcmp(input->head, "PERFFILE", 8));
	sm_buf_printf(&path, "%s/data", input->path);

	SM_AUTO(sm_error) *error = sm_file_map(sm_buf_text(&path), &data);
	return !error && has_magic(data.bytes, data.size);
}

static struct section read_section(struct sm_cursor *cur)
{
	uint64_t offset = sm_cursor_u64(cur);

	return (struct section){ .offset = offset, .size = sm_cursor_u64(cur) };
}

static struct sm_cursor section_of(struct sm_cursor whole, struct section section)
{
	sm_cursor_take(&whole, section.offset);

	bool outside = whole.failed;
	struct sm_cursor part = sm_cursor_split(&whole, section.size);
	part.failed |= outside;
	return part;
}

static struct sm_error *read_events(struct sm_perf_file *file, struct sm_cursor whole, uint64_t entry_size,
				    struct section table)
{
	struct sm_cursor entries = section_of(whole, table);
	uint64_t id_bytes = 0;

	if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE)
		return sm_error_new(SM_ERROR_FORMAT, "%s: byte 16: %" PRIu64 " bytes are too few to describe an event",
				    file->header.name, entry_size);
	if (entries.failed || table.size < entry_size)
		return sm_error_new(SM_ERROR_FORMAT,
				    "%s: the event table at byte %" PRIu64
				    " is missing or cut short, so no sample can be read",
				    file->header.name, table.offset);
	while (sm_cursor_left(&entries) >= entry_size) {
		size_t place = (size_t)(entries.at - whole.at);
		struct sm_cursor attr = sm_cursor_split(&entries, entry_size - SECTION_SIZE);
		struct sm_cursor ids = section_of(whole, read_section(&entries));

		id_bytes += sm_cursor_left(&ids);
		if (ids.failed || id_bytes > sm_cursor_left(&whole))
			return sm_error_new(SM_ERROR_FORMAT, "%s: byte %zu: an event's ids lie outside the file",
					    file->header.name, place);
		SM_TRY(sm_perf_describe_event(file, attr, ids));
	}
	return NULL;
}

static void read_feature_bits(struct sm_perf_file *file, struct sm_cursor *header)
{
	for (unsigned word = 0; word < SM_FEATURE_COUNT / 64; word++) {
		uint64_t bits = sm_cursor_u64(header);

		/* A 32-bit machine of the other byte order wrote 32-bit words; every recording has a low feature. */
		if (file->header.swap && !word && !(uint32_t)bits)
			bits >>= 32;
		for (unsigned bit = 0; bit < 64; bit++)
			file->has_feature_bit[word * 64 + bit] = bits >> bit & 1;
	}
}

/* False if some are missing. */
static bool read_features(struct sm_perf_file *file, struct sm_cursor whole, struct sm_cursor table)
{
	bool complete = true;

	for (unsigned feature = 0; feature < SM_FEATURE_COUNT; feature++) {
		if (!file->has_feature_bit[feature])
			continue;

		struct sm_cursor content = section_of(whole, read_section(&table));
		if (table.failed || content.failed)
			complete = false;
		else
			file->features[feature] = content;
	}
	return complete;
}

/*
 * The header of an unfinished recording may not say so. A recorder compresses all that it takes from the kernel's ring
 * buffers or none of it, so the first such record tells.
 */
static bool is_compressed(const struct sm_perf_file *file, struct sm_cursor records)
{
	if (file->has_feature_bit[SM_FEATURE_COMPRESSED])
		return true;
	for (struct sm_perf_record record; sm_perf_next_record(&records, &record);) {
		if (sm_perf_is_compressed(&record))
			return true;
		if (record.type == PERF_RECORD_SAMPLE || record.type == PERF_RECORD_AUX)
			break;
	}
	return false;
}

static struct sm_error *add_segment(struct sm_perf_file *file, struct sm_perf_segment segment, bool compressed,
				    struct sm_warnings *warnings)
{
	if (compressed)
		SM_TRY(sm_perf_expand(file, &segment, warnings));
	return sm_vec_push(&file->segments, segment);
}

static struct sm_error *read_file(struct sm_perf_file *file, struct sm_cursor whole, struct sm_cursor header,
				  struct sm_warnings *warnings)
{
	uint64_t entry_size = sm_cursor_u64(&header);
	struct section events = read_section(&header), data = read_section(&header);
	struct sm_cursor rest = whole;
	const char *lacks = "Event names, build ids and machine details are stored at the end, and may be missing";

	read_section(&header); /* event types, long unused */
	read_feature_bits(file, &header);
	if (header.failed)
		return sm_error_new(SM_ERROR_FORMAT, "%s: the header is cut short at byte %zu", file->header.name,
				    sm_cursor_left(&whole));
	SM_TRY(read_events(file, whole, entry_size, events));
	if (!sm_cursor_take(&rest, data.offset))
		return sm_error_new(SM_ERROR_FORMAT,
				    "%s: cut short at byte %zu, before its records start at byte %" PRIu64,
				    file->header.name, sm_cursor_left(&whole), data.offset);

	struct sm_perf_segment segment = { .records = rest, .name = file->header.name, .offset = data.offset };
	if (!data.size) {
		SM_TRY(sm_warn(
			warnings,
			"%s: the recording was never finished; was the recorder killed? What it holds is shown. %s.",
			file->header.name, lacks));
	} else if (data.size > sm_cursor_left(&rest)) {
		SM_TRY(sm_warn(warnings,
			       "%s: the file is truncated, with %zu of its %" PRIu64
			       " bytes of records. What it holds is shown. %s.",
			       file->header.name, sm_cursor_left(&rest), data.size, lacks));
	} else {
		segment.records = sm_cursor_split(&rest, data.size);
		if (!read_features(file, whole, rest))
			SM_TRY(sm_warn(warnings,
				       "%s: the file is truncated or damaged after its last record, at byte %" PRIu64
				       ". %s.",
				       file->header.name, data.offset + data.size, lacks));
	}
	return add_segment(file, segment, is_compressed(file, segment.records), warnings);
}

static struct sm_error *read_pipe(struct sm_perf_file *file, struct sm_cursor records, struct sm_warnings *warnings)
{
	struct sm_perf_segment segment = { .records = records,
					   .name = file->header.name,
					   .offset = SM_PERF_PIPE_HEADER_SIZE };
	const uint8_t *released = records.at;
	bool compressed = false;

	for (struct sm_perf_record record; sm_perf_next_record(&records, &record);) {
		if (record.type < SM_RECORD_HEADER_ATTR && records.at - released < RELEASE_STEP)
			continue;
		compressed |= sm_perf_is_compressed(&record);
		SM_TRY(sm_error_prefix(sm_perf_describe_record(file, &record), "%s: byte %zu", file->header.name,
				       (size_t)(record.start - segment.records.at) + SM_PERF_PIPE_HEADER_SIZE));
		if (records.at - released >= RELEASE_STEP) {
			sm_mapped_release(released, records.at);
			released = records.at;
		}
	}
	if (!file->header.events.count)
		return sm_error_new(SM_ERROR_FORMAT, "%s: the stream stops at byte %zu without describing any event",
				    file->header.name,
				    (size_t)(records.at - segment.records.at) + SM_PERF_PIPE_HEADER_SIZE);
	return add_segment(file, segment, compressed, warnings);
}

static struct sm_error *read_content(struct sm_perf_file *file, struct sm_mapped content, struct sm_warnings *warnings)
{
	if (!has_magic(content.bytes, content.size))
		return sm_error_new(SM_ERROR_UNSUPPORTED,
				    "%s: byte 0: perf.data from before Linux 3.3; read what 'perf script' prints of it",
				    file->header.name);
	file->header.swap = sm_load64(content.bytes) != SM_PERF_MAGIC;

	struct sm_cursor whole = sm_cursor_of(content.bytes, content.size, file->header.swap), header = whole;
	sm_cursor_u64(&header);

	uint64_t header_size = sm_cursor_u64(&header);
	if (header_size == SM_PERF_PIPE_HEADER_SIZE)
		return read_pipe(file, header, warnings);
	if (header_size != SM_PERF_FILE_HEADER_SIZE && !header.failed)
		return sm_error_new(SM_ERROR_FORMAT, "%s: byte 8: the header claims %" PRIu64 " bytes, not 104 or 16",
				    file->header.name, header_size);
	return read_file(file, whole, header, warnings);
}

static struct sm_error *map_member(struct sm_perf_file *file, const char *member, const char **path)
{
	SM_TRY_ALLOC(*path = sm_arena_printf(&file->header.arena, "%s/%s", file->header.name, member));
	SM_TRY(sm_vec_resize(&file->mappings, file->mappings.count + 1));
	return sm_file_map(*path, &sm_vec_last(&file->mappings));
}

static int is_thread_file(const struct dirent *entry)
{
	const char *name = entry->d_name;

	return sm_starts_with(name, "data.") && name[5] && !name[5 + strspn(name + 5, "0123456789")];
}

static struct sm_error *read_thread_file(struct sm_perf_file *file, const char *member, struct sm_warnings *warnings)
{
	struct sm_perf_segment segment = { 0 };

	SM_TRY(map_member(file, member, &segment.name));
	segment.records =
		sm_cursor_of(sm_vec_last(&file->mappings).bytes, sm_vec_last(&file->mappings).size, file->header.swap);
	return add_segment(file, segment, is_compressed(file, segment.records), warnings);
}

static struct sm_error *read_directory(struct sm_perf_file *file, struct sm_warnings *warnings)
{
	SM_AUTO_FREE struct dirent **entries = NULL;
	struct sm_error *error = NULL;
	const char *path;

	SM_TRY(map_member(file, "data", &path));
	SM_TRY(read_content(file, sm_vec_last(&file->mappings), warnings));

	int count = scandir(file->header.name, &entries, is_thread_file, versionsort);
	if (count < 0)
		return sm_error_system(errno, "%s", file->header.name);
	for (int i = 0; i < count; i++) {
		error = error ? error : read_thread_file(file, entries[i]->d_name, warnings);
		free(entries[i]);
	}
	return error;
}

struct sm_error *sm_perf_open(struct sm_input *input, struct sm_warnings *warnings, struct sm_perf_file **out)
{
	SM_AUTO(sm_perf_file) *file = calloc(1, sizeof(*file));
	struct sm_mapped content;

	SM_TRY_ALLOC(file);
	file->header.name = input->name;
	if (input->is_directory) {
		SM_TRY(read_directory(file, warnings));
	} else {
		SM_TRY(sm_input_map(input, &content));
		SM_TRY(read_content(file, content, warnings));
		if (file->has_feature_bit[SM_FEATURE_DIR_FORMAT])
			SM_TRY(sm_warn(warnings,
				       "%s is one part of a directory, whose other files may hold samples. Name the "
				       "directory.",
				       file->header.name));
	}
	SM_TRY(sm_perf_describe_finish(file));
	*out = SM_TAKE(file);
	return NULL;
}
