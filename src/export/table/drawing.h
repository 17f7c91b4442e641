/* Chooses the rows of a drawn tree, and the lines that join them. */
#pragma once

#include "export/report.h"

struct sm_table_drawing {
	sm_row_list rows;
	sm_names branches; /* by row */
	struct sm_arena arena;
	double min_percent; /* what was hidden below; 0 if nothing was */
};

struct sm_error *sm_table_drawing_make(struct sm_report *report, struct sm_table_drawing *drawing);

void sm_table_drawing_clear(struct sm_table_drawing *drawing);
