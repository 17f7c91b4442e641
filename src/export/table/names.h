/* Fits a row's name, and as much of its call path as tells it from its neighbours, into a table. */
#pragma once

#include "analysis/view.h"

#define SM_CALLED_BY " ← "
#define SM_NAME_INDENT 10
#define SM_REPEAT_MARK " ×%zu"

struct sm_name_space {
	bool color;
	size_t width;  /* of the table */
	size_t column; /* where the name starts */
};

/** How many frames in a row, from @row of a tree upwards, have its name. *@next is the one above them. */
size_t sm_count_repeats(const struct sm_view *view, sm_row_id row, sm_row_id *next);

/** For the row at @index of @rows. May go on in a second line. */
void sm_write_row_name(const struct sm_view *view, const sm_row_list *rows, size_t index, struct sm_name_space space,
		       struct sm_buf *out);

void sm_write_tree_name(const struct sm_view *view, sm_row_id row, const char *branches, struct sm_name_space space,
			struct sm_buf *out);

/** Appends a function's name. The directories of a script's path go before the name itself has to suffer. */
void sm_fit_function(struct sm_buf *out, const char *name, size_t width);

/** Appends a process's command line and id. Options go first, as the files tell the processes of a build apart. */
void sm_fit_command(struct sm_buf *out, const char *command, size_t width);
