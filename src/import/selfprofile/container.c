#include "import/selfprofile/container.h"

enum { RELEASE_FROM_SIZE = 16 << 10, RELEASE_STRIDE = 4 << 20 };

uint64_t sm_mm_stream_records(const struct sm_mm_stream *stream, size_t size)
{
	return stream->size ? (stream->size - SM_MM_HEADER_SIZE) / size : 0;
}

static size_t page_holding(const struct sm_mm_stream *stream, uint64_t offset)
{
	size_t low = 0, high = stream->pages.count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(stream->pages.items[middle].start <= offset ? &low : &high) = middle;
	}
	return low;
}

void sm_mm_stream_copy(const struct sm_mm_stream *stream, uint64_t from, size_t size, uint8_t *into)
{
	for (size_t at = page_holding(stream, from); size; at++) {
		const struct sm_mm_page *page = &stream->pages.items[at];
		const uint8_t *bytes = page->bytes + (from - page->start);
		uint64_t end = at + 1 < stream->pages.count ? page[1].start : stream->size;
		size_t part = SM_MIN(size, end - from);

		memcpy(into, bytes, part);
		if (bytes == page->bytes && end - from >= RELEASE_FROM_SIZE)
			sm_mapped_release(bytes, bytes + (end - from));
		into += part;
		from += part;
		size -= part;
	}
}

static struct sm_error *parse_pages(struct sm_mm_container *container, struct sm_cursor *cur, const uint8_t *file)
{
	for (const uint8_t *released = file; sm_cursor_left(cur);) {
		size_t place = (size_t)(cur->at - file);
		uint8_t tag = sm_cursor_u8(cur);
		uint32_t length = sm_cursor_u32(cur);

		if (tag >= SM_MM_STREAMS || (!length && !cur->failed))
			return sm_error_new(SM_ERROR_FORMAT, "the page at byte %zu is damaged: tag %u, length %u",
					    place, tag, length);

		struct sm_mm_stream *stream = &container->streams[tag];
		size_t present = SM_MIN(length, sm_cursor_left(cur));
		if (cur->failed || present < length)
			container->cut_at = place;
		if (present)
			SM_TRY(sm_vec_push(&stream->pages,
					   (struct sm_mm_page){ sm_cursor_take(cur, present), stream->size }));
		stream->size += present;
		/* Reading a header maps far more than the header. */
		if (cur->at - released >= RELEASE_STRIDE) {
			sm_mapped_release(released, cur->at);
			released = cur->at;
		}
	}
	return NULL;
}

static struct sm_error *check_stream(struct sm_mm_stream *stream, const char *magic, uint32_t version,
				     const uint8_t *file)
{
	uint8_t header[SM_MM_HEADER_SIZE];

	if (stream->size < sizeof(header)) {
		stream->size = 0;
		return NULL;
	}
	sm_mm_stream_copy(stream, 0, sizeof(header), header);
	if (memcmp(header, magic, 4) != 0 || sm_load32(header + 4) != version)
		return sm_error_new(SM_ERROR_FORMAT, "the stream at byte %td does not start with %s and version %u",
				    stream->pages.items[0].bytes - file, magic, version);
	return NULL;
}

struct sm_error *sm_mm_container_parse(struct sm_mm_container *container, struct sm_mapped content)
{
	static const char *const magics[] = SM_MM_STREAM_MAGICS;
	struct sm_cursor cur = sm_cursor_of(content.bytes, content.size, false);
	const uint8_t *magic = sm_cursor_take(&cur, 4);
	uint32_t version = sm_cursor_u32(&cur);

	*container = (struct sm_mm_container){ .id_size = version == 8 ? 4 : 8 };
	if (cur.failed || memcmp(magic, SM_MM_MAGIC, 4) != 0)
		return sm_error_new(SM_ERROR_FORMAT, "byte 0: the header of a self-profile is missing or cut short");
	if (version != 8 && version != 9)
		return sm_error_new(SM_ERROR_UNSUPPORTED,
				    "byte 4: self-profile format %u cannot be read, only 8 and 9 (rustc 1.63 writes 8)",
				    version);
	SM_TRY(parse_pages(container, &cur, content.bytes));
	for (unsigned tag = 0; tag < SM_MM_STREAMS; tag++)
		SM_TRY(check_stream(&container->streams[tag], magics[tag], version, content.bytes));
	return NULL;
}

void sm_mm_container_clear(struct sm_mm_container *container)
{
	for (unsigned tag = 0; tag < SM_MM_STREAMS; tag++)
		sm_vec_clear(&container->streams[tag].pages);
}
