/* Starts and ends the reading of a perf.data. */
#pragma once

#include "import/perf/session.h"

/** Also fills the profile's origin and events. */
struct sm_error *sm_session_open(struct sm_reading *reading, bool for_script, struct sm_session **out);

/** Warns of what was lost and which binaries were not found. Call it once the samples were read. */
struct sm_error *sm_session_finish(struct sm_session *session);

void sm_session_free(struct sm_session *session);
SM_DEFINE_AUTO(sm_session)
