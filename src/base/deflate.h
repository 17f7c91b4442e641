/* Compresses and inflates whole buffers, several times as fast as zlib's streams. */
#pragma once

#include "base/buf.h"

enum sm_wrapping { SM_AS_ZLIB, SM_AS_GZIP };

/** Appends the compressed form of @plain. */
struct sm_error *sm_deflate(const struct sm_buf *plain, enum sm_wrapping wrapping, struct sm_buf *out);

/** *@is_sound is whether the zlib stream at @packed comes to exactly @size bytes. */
struct sm_error *sm_inflate(const void *packed, size_t packed_size, void *plain, size_t size, bool *is_sound);
