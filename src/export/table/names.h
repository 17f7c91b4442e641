/* Fits a row's name, and as much of its call path as tells it from its neighbours, into a table. */
#pragma once

#include "analysis/view.h"

#define SM_NAME_INDENT 10

struct sm_name_space {
	bool color;
	size_t width;  /* of the table */
	size_t column; /* where the name starts */
};

/** For the row at @index of @rows. May go on in a second line. */
void sm_write_row_name(const struct sm_view *view, const sm_row_list *rows, size_t index, struct sm_name_space space,
		       struct sm_buf *out);

void sm_write_tree_name(const struct sm_view *view, sm_row_id row, const char *branches, struct sm_name_space space,
			struct sm_buf *out);
