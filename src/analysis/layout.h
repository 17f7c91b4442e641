/* Lays a reshaped tree out as a view's rows, and indexes its cells by leaf. */
#pragma once

#include "analysis/reshape.h"

/** The spans of row R are those from starts[R] up to starts[R + 1]. */
struct sm_span_lists {
	uint32_t *starts;
	struct sm_span *spans;
};

/* A leaf is a node of the tree where stacks end. Leaves are numbered in pre-order, so a subtree's are a span. */
struct sm_view_index {
	struct sm_intern names;
	uint32_t leaf_count;
	SM_VEC(uint32_t) leaves_before;	       /* trees: by row, and one more */
	struct sm_span_lists flat[2];	       /* flat views: by scope */
	uint32_t *cells_before, *moves_before; /* by leaf, and one more */
	struct sm_amount *amounts_before;      /* by leaf and then event */
};

struct sm_error *sm_layout(struct sm_view *view, const struct sm_reshaped *reshaped);
