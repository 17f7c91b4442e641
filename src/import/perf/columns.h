/* Turns the events of a perf.data into the columns of a profile. */
#pragma once

#include "import/perf/counters.h"
#include "import/perf/session.h"

/** Events with one name become one column. */
struct sm_error *sm_columns_add(struct sm_session *session, const struct sm_perf_counters *counters);

struct sm_event sm_column_of(const struct sm_perf_event *event, const struct sm_event_facts *facts);
