/* Packs a view's threads, cells and moves, from which the page makes every figure for any selection. */
#pragma once

#include "export/page/packer.h"

/** @with_data is NULL, or the same view with the data that memory samples touched as its last frames. */
struct sm_error *sm_pack_samples(struct sm_packer *packer, const struct sm_view *view, const struct sm_view *with_data);

/** The `rename` of a view with data. A mapping's data and its unnamed code would otherwise be one row. */
void sm_mark_data(void *context, const char *name, uint64_t flags, struct sm_buf *out);
