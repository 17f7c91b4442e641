#include "import/selfprofile/string_table.h"

#include <inttypes.h>

enum { MAX_NESTING = 64, INDEX_BATCH = 32768 };

static struct sm_error *add_mapping(struct sm_mm_strings *strings, uint64_t id, uint64_t offset, uint64_t dense_limit)
{
	if (id > SM_MM_METADATA)
		return NULL;
	offset = SM_MIN(offset, UINT32_MAX); /* still past the end */
	if (id >= dense_limit)
		return sm_map_put(&strings->sparse, id, offset);
	if (id >= strings->dense.count)
		SM_TRY(sm_vec_resize(&strings->dense, SM_MIN(id + INDEX_BATCH, dense_limit)));
	strings->dense.items[id] = (uint32_t)offset;
	return NULL;
}

static struct sm_error *load_index(struct sm_mm_strings *strings, const struct sm_mm_stream *index)
{
	size_t entry_size = 2 * strings->id_size;
	uint64_t count = sm_mm_stream_records(index, entry_size), dense_limit = 16 * count;
	SM_AUTO_FREE uint8_t *batch = malloc(INDEX_BATCH * entry_size);

	SM_TRY_ALLOC(batch);
	for (uint64_t first = 0; first < count; first += INDEX_BATCH) {
		size_t size = SM_MIN(count - first, INDEX_BATCH) * entry_size;

		sm_mm_stream_copy(index, SM_MM_HEADER_SIZE + first * entry_size, size, batch);
		for (const uint8_t *at = batch; at < batch + size; at += entry_size)
			SM_TRY(add_mapping(strings, sm_mm_load_id(at, strings->id_size),
					   sm_mm_load_id(at + strings->id_size, strings->id_size), dense_limit));
	}
	return NULL;
}

struct sm_error *sm_mm_strings_load(struct sm_mm_strings *strings, const struct sm_mm_container *container)
{
	const struct sm_mm_stream *data = &container->streams[SM_MM_STRINGS];

	*strings = (struct sm_mm_strings){ .id_size = container->id_size, .budget = SM_MM_EXPANSION_FREE };
	if (data->size >= UINT32_MAX)
		return sm_error_new(SM_ERROR_LIMIT, "its strings take over 4 GiB, which is the limit");
	for (unsigned tag = 0; tag < SM_MM_STREAMS; tag++)
		strings->budget += SM_MM_EXPANSION_RATIO * container->streams[tag].size;
	SM_TRY(sm_vec_reserve(&strings->data, data->size));
	strings->data.count = data->size;
	sm_mm_stream_copy(data, 0, data->size, strings->data.items);
	return load_index(strings, &container->streams[SM_MM_INDEX]);
}

struct expansion {
	struct sm_mm_strings *strings;
	struct sm_buf *text;
	bool label_only, done;
};

static struct sm_error *append(struct expansion *job, const void *bytes, size_t size, uint64_t offset)
{
	uint64_t cost = size + job->strings->id_size;

	if (cost > job->strings->budget)
		return sm_error_new(SM_ERROR_LIMIT,
				    "by the string at offset %" PRIu64
				    " its strings have expanded to %d times the file, which is the limit",
				    offset, SM_MM_EXPANSION_RATIO);
	job->strings->budget -= cost;
	sm_buf_add(job->text, bytes, size);
	return NULL;
}

static struct sm_error *expand(struct expansion *job, uint64_t offset, unsigned nesting)
{
	struct sm_mm_strings *strings = job->strings;

	if (nesting > MAX_NESTING)
		return sm_error_new(SM_ERROR_FORMAT,
				    "the string at offset %" PRIu64 " refers to itself, or through over %d others",
				    offset, MAX_NESTING);
	if (offset < SM_MM_HEADER_SIZE || offset >= strings->data.count) {
		strings->some_missing |= offset != 0;
		return append(job, SM_MM_UNKNOWN, strlen(SM_MM_UNKNOWN), offset);
	}

	const uint8_t *at = strings->data.items + offset, *end = strings->data.items + strings->data.count;
	while (!job->done) {
		const uint8_t *start = at;

		while (at < end && *at < SM_MM_REFERENCE && !(job->label_only && *at == SM_MM_SEPARATOR))
			at++;
		SM_TRY(append(job, start, (size_t)(at - start), offset));
		if (at == end || (*at == SM_MM_REFERENCE && (size_t)(end - at) <= strings->id_size)) {
			strings->some_missing = true;
			break;
		}
		if (*at != SM_MM_REFERENCE) {
			job->done = *at == SM_MM_SEPARATOR;
			break;
		}
		SM_TRY(expand(job, sm_mm_strings_offset(strings, sm_mm_load_id(at + 1, strings->id_size)),
			      nesting + 1));
		at += 1 + strings->id_size;
	}
	return NULL;
}

struct sm_error *sm_mm_strings_text(struct sm_mm_strings *strings, uint64_t offset, bool label_only,
				    struct sm_buf *text)
{
	struct expansion job = { .strings = strings, .text = text, .label_only = label_only };

	sm_buf_truncate(text, 0);
	SM_TRY(expand(&job, offset, 0));
	return sm_buf_check(text);
}

void sm_mm_strings_clear(struct sm_mm_strings *strings)
{
	sm_vec_clear(&strings->data);
	sm_vec_clear(&strings->dense);
	sm_map_clear(&strings->sparse);
}
