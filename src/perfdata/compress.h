/* Packs records into compressed ones, which expand.h undoes. */
#pragma once

#include <zstd.h>

#include "base/buf.h"

struct sm_perf_compressor {
	ZSTD_CCtx *zstd; /* NULL until it is started */
	int level;
	uint64_t unpacked; /* bytes that went in */
	struct sm_buf packed;
};

struct sm_error *sm_perf_compressor_start(struct sm_perf_compressor *compressor, int level);

/** Replaces `packed` by what stands for the whole records of @plain in a file. */
struct sm_error *sm_perf_compress(struct sm_perf_compressor *compressor, const struct sm_buf *plain);

/** Appends SM_FEATURE_COMPRESSED for a file of @file_size bytes. */
void sm_perf_compressor_describe(const struct sm_perf_compressor *compressor, uint64_t file_size, struct sm_buf *out);

void sm_perf_compressor_clear(struct sm_perf_compressor *compressor);
