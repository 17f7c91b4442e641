#include "perfdata/compress.h"

#include "perfdata/record.h"

enum {
	PIECE_SIZE = 60 << 10,	  /* of compressed data in one record */
	UNPACKED_LIMIT = 1 << 20, /* perf needs to be told the most that one such record yields */
};

struct sm_error *sm_perf_compressor_start(struct sm_perf_compressor *compressor, int level)
{
	compressor->level = level;
	SM_TRY_ALLOC(compressor->zstd = ZSTD_createCCtx());
	ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_compressionLevel, level);
	return NULL;
}

/* All compressed records are pieces of one frame. Each call ends on a whole record of @bytes. */
static struct sm_error *pack(struct sm_perf_compressor *compressor, const char *bytes, size_t size)
{
	ZSTD_inBuffer input = { bytes, size, 0 };
	struct sm_buf *out = &compressor->packed;

	for (size_t left = 1; left;) {
		struct perf_event_header header = { .type = SM_RECORD_COMPRESSED };
		size_t at = out->size;

		sm_buf_repeat(out, 0, sizeof(header) + PIECE_SIZE);
		SM_TRY(sm_buf_check(out));

		ZSTD_outBuffer output = { out->data + at + sizeof(header), PIECE_SIZE, 0 };
		left = ZSTD_compressStream2(compressor->zstd, &output, &input, ZSTD_e_flush);
		if (ZSTD_isError(left))
			return sm_error_new(SM_ERROR_MEMORY, "cannot compress: %s", ZSTD_getErrorName(left));
		header.size = (uint16_t)(sizeof(header) + output.pos);
		memcpy(out->data + at, &header, sizeof(header));
		sm_buf_truncate(out, output.pos ? at + header.size : at);
	}
	compressor->unpacked += size;
	return NULL;
}

/* perf expects its own records, such as the marks of rounds, outside the compressed ones. */
struct sm_error *sm_perf_compress(struct sm_perf_compressor *compressor, const struct sm_buf *plain)
{
	struct sm_cursor records = sm_cursor_of(plain->data, plain->size, false);
	const uint8_t *run = records.at;
	struct sm_perf_record record;

	sm_buf_truncate(&compressor->packed, 0);
	while (sm_perf_next_record(&records, &record)) {
		bool is_plain = record.type >= SM_RECORD_HEADER_ATTR;
		const uint8_t *end = is_plain ? record.start : records.at;

		if (!is_plain && sm_cursor_left(&records) && end - run < UNPACKED_LIMIT / 2)
			continue;
		if (end > run)
			SM_TRY(pack(compressor, (const char *)run, (size_t)(end - run)));
		sm_buf_add(&compressor->packed, end, (size_t)(records.at - end));
		run = records.at;
	}
	return sm_buf_check(&compressor->packed);
}

void sm_perf_compressor_describe(const struct sm_perf_compressor *compressor, uint64_t file_size, struct sm_buf *out)
{
	uint32_t ratio = (uint32_t)(compressor->unpacked / SM_MAX(file_size, 1));
	uint32_t fields[] = { 0, 1 /* zstd */, (uint32_t)compressor->level, ratio, UNPACKED_LIMIT };

	sm_buf_add(out, fields, sizeof(fields));
}

void sm_perf_compressor_clear(struct sm_perf_compressor *compressor)
{
	ZSTD_freeCCtx(SM_TAKE(compressor->zstd));
	sm_buf_clear(&compressor->packed);
}
