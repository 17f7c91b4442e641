/* The first pass over a perf.data's records. */
#pragma once

#include "import/perf/counters.h"
#include "import/perf/session.h"

/** Cuts the records into chunks, and gives the stream all side-band records. */
struct sm_error *sm_scan(struct sm_session *session, struct sm_perf_counters *counters);
