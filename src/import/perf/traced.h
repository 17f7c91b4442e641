/* What a processor trace changes about a profile once it is built. */
#pragma once

#include "import/perf/session.h"

/** Takes the trace's instruction counts out again if they turned out to miss much of the run. */
void sm_drop_misleading_counts(struct sm_session *session);
