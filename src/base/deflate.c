#include "base/deflate.h"

#include <libdeflate.h>

/* Higher levels take twice as long for a tenth less, which a small input can afford. */
enum { QUICK_LEVEL = 1, USUAL_LEVEL = 6, QUICK_FROM = 1 << 20 };

struct sm_error *sm_deflate(const struct sm_buf *plain, enum sm_wrapping wrapping, struct sm_buf *out)
{
	SM_TRY(sm_buf_check(plain));

	struct libdeflate_compressor *compressor =
		libdeflate_alloc_compressor(plain->size < QUICK_FROM ? USUAL_LEVEL : QUICK_LEVEL);
	SM_TRY_ALLOC(compressor);

	size_t room = libdeflate_gzip_compress_bound(compressor, plain->size);
	sm_buf_reserve(out, room);
	if (!out->failed) {
		out->size += (wrapping == SM_AS_GZIP ? libdeflate_gzip_compress : libdeflate_zlib_compress)(
			compressor, sm_buf_text(plain), plain->size, out->data + out->size, room);
		out->data[out->size] = '\0';
	}
	libdeflate_free_compressor(compressor);
	return sm_buf_check(out);
}

struct sm_error *sm_inflate(const void *packed, size_t packed_size, void *plain, size_t size, bool *is_sound)
{
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();

	SM_TRY_ALLOC(inflater);
	*is_sound = libdeflate_zlib_decompress(inflater, packed, packed_size, plain, size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return NULL;
}
