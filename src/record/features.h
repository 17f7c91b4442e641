/* What a recording says about the machine that it was made on. */
#pragma once

#include "perfdata/writer.h"
#include "record/plan.h"

struct sm_error *sm_record_features(const struct sm_record_request *request, const struct sm_record_plan *plan,
				    struct sm_perf_writer *writer);
