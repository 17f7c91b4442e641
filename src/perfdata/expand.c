#include "perfdata/expand.h"

#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { FLUSH_SIZE = 1 << 20, PIECE_SIZE = 256 << 10 };

/* All the compressed records of a segment are pieces of one stream, and records straddle the pieces. */
struct expansion {
	const struct sm_perf_segment *segment;
	ZSTD_DCtx *zstd;
	SM_VEC(uint8_t) pending; /* expanded, but no whole record yet */
	struct sm_buf ready;
	uint64_t expanded;
	const char *damage;
	int fd;
};

static void expansion_clear(struct expansion *expansion)
{
	ZSTD_freeDCtx(expansion->zstd);
	sm_vec_clear(&expansion->pending);
	sm_buf_clear(&expansion->ready);
	sm_close_at(&expansion->fd);
}

static struct sm_error *flush(struct expansion *expansion, size_t from_size)
{
	SM_TRY(sm_buf_check(&expansion->ready));
	if (expansion->ready.size < from_size)
		return NULL;
	SM_TRY(sm_file_write_all(expansion->fd, "an expanded copy of the recording (TMPDIR says where)",
				 expansion->ready.data, expansion->ready.size));
	sm_buf_truncate(&expansion->ready, 0);
	return NULL;
}

static struct sm_error *pass_whole_records(struct expansion *expansion)
{
	uint8_t *start = expansion->pending.items;
	struct sm_cursor records = sm_cursor_of(start, expansion->pending.count, expansion->segment->records.swap);
	struct sm_perf_record record;

	while (sm_perf_next_record(&records, &record))
		;
	sm_buf_add(&expansion->ready, start, (size_t)(records.at - start));
	expansion->pending.count = sm_cursor_left(&records);
	memmove(start, records.at, expansion->pending.count);
	if (expansion->pending.count > UINT16_MAX)
		expansion->damage = "it holds something other than records";
	return flush(expansion, FLUSH_SIZE);
}

static struct sm_error *expand_piece(struct expansion *expansion, const struct sm_perf_record *record)
{
	struct sm_cursor body = record->body;

	if (record->type == SM_RECORD_COMPRESSED2)
		body = sm_cursor_split(&body, sm_cursor_u64(&body));
	if (body.failed)
		expansion->damage = "a record claims more bytes than it has";

	ZSTD_inBuffer in = { .src = body.at, .size = sm_cursor_left(&body) };
	for (bool filled = true; !expansion->damage && (filled || in.pos < in.size);) {
		SM_TRY(sm_vec_reserve(&expansion->pending, expansion->pending.count + PIECE_SIZE));

		ZSTD_outBuffer out = { .dst = expansion->pending.items + expansion->pending.count, .size = PIECE_SIZE };
		size_t status = ZSTD_decompressStream(expansion->zstd, &out, &in);
		SM_TRY_ALLOC(ZSTD_getErrorCode(status) != ZSTD_error_memory_allocation);
		if (ZSTD_isError(status)) {
			expansion->damage = ZSTD_getErrorName(status);
			break;
		}
		filled = out.pos == out.size;
		expansion->pending.count += out.pos;
		expansion->expanded += out.pos;
		SM_TRY(sm_expansion_check(expansion->segment->name,
					  (uint64_t)(body.end - expansion->segment->records.at), expansion->expanded));
		SM_TRY(pass_whole_records(expansion));
	}
	return NULL;
}

static struct sm_error *expand_records(struct expansion *expansion, struct sm_warnings *warnings)
{
	const struct sm_perf_segment *segment = expansion->segment;
	struct sm_cursor records = segment->records;
	const uint8_t *released = records.at;

	for (struct sm_perf_record record; sm_perf_next_record(&records, &record);) {
		if (sm_perf_is_compressed(&record))
			SM_TRY(expand_piece(expansion, &record));
		else
			sm_buf_add(&expansion->ready, record.start, (size_t)(records.at - record.start));
		if (expansion->damage)
			return sm_warn(warnings,
				       "%s: the compressed data at byte %" PRIu64
				       " is damaged (%s). Only the samples before it are shown.",
				       segment->name, segment->offset + (uint64_t)(record.start - segment->records.at),
				       expansion->damage);
		SM_TRY(flush(expansion, FLUSH_SIZE));
		if (records.at - released > FLUSH_SIZE) {
			sm_mapped_release(released, records.at);
			released = records.at;
		}
	}
	if (records.failed)
		return sm_perf_warn_unread(segment, records.at, warnings);
	if (expansion->pending.count)
		return sm_warn(warnings,
			       "%s: the compressed data is cut short inside a record. The samples before it are shown.",
			       segment->name);
	return NULL;
}

struct sm_error *sm_perf_expand(struct sm_perf_file *file, struct sm_perf_segment *segment,
				struct sm_warnings *warnings)
{
	SM_SCOPED(expansion) expansion = { .segment = segment, .zstd = ZSTD_createDCtx(), .fd = -1 };

	SM_TRY_ALLOC(expansion.zstd);
	SM_TRY(sm_file_temporary(&expansion.fd));
	SM_TRY(expand_records(&expansion, warnings));
	SM_TRY(flush(&expansion, 0));
	SM_TRY(sm_vec_resize(&file->mappings, file->mappings.count + 1));

	struct sm_mapped *copy = &sm_vec_last(&file->mappings);
	SM_TRY(sm_file_map_fd(expansion.fd, segment->name, copy));
	SM_TRY_ALLOC(segment->name = sm_arena_printf(&file->header.arena, "%s (expanded)", segment->name));
	segment->records = sm_cursor_of(copy->bytes, copy->size, file->header.swap);
	segment->offset = 0;
	return NULL;
}
