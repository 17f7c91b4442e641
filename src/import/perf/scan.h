/* The first pass over a perf.data's records. */
#pragma once

#include "import/perf/counters.h"
#include "import/perf/session.h"

/** Cuts the records into chunks, fills the session's machine, and counts what was lost. */
struct sm_error *sm_scan(struct sm_session *session, struct sm_perf_counters *counters);

/** Counts a record that cannot be decoded. The first in the file is remembered. */
void sm_losses_note_unreadable(const struct sm_session *session, struct sm_losses *losses, const uint8_t *record);
