/* The parts of the JSON report that other documents share. */
#pragma once

#include "base/json.h"
#include "export/report.h"

/** The members "schema", "events", "metrics" and "warnings". */
void sm_json_report_head(struct sm_json *json, struct sm_report *report);

/** An object with a row's "events", "samples" and "metrics". */
void sm_json_report_scope(struct sm_json *json, const char *key, struct sm_report *report, sm_row_id row,
			  enum sm_scope scope);
