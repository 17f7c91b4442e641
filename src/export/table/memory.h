/* The table of a view by data, cache line or level: who touches each row, and which lines threads fight over. */
#pragma once

#include "export/table/sheet.h"

/** Writes the rows with their heading, the contended lines, and a command to go on with. */
struct sm_error *sm_memory_table_write(struct sm_report *report, struct sm_sheet_notes *notes, struct sm_buf *out);
