/* What a row by data, cache line or level has in JSON beyond its numbers. */
#pragma once

#include "base/json.h"
#include "export/report.h"

/** Adds "paths", and for a contended line "sharing". */
struct sm_error *sm_json_memory_row(struct sm_json *json, const struct sm_report *report, sm_row_id row);
