/* How long a recorded run took, and what our recorder noted of it. */
#pragma once

#include "import/perf/session.h"

/** Reads the notes. Call it once the side-band records are known. */
struct sm_error *sm_elapsed_read_notes(struct sm_session *session);

/** Sets the profile's elapsed time, if that can be known. Call it once the profile has its samples. */
void sm_elapsed_settle(const struct sm_session *session);
