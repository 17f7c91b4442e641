/* Finds the waiting in others' recordings of context switches: switch records, sched_switch, or both. */
#pragma once

#include "import/perf/session.h"
#include "stream/tree_sink.h"

/** Whether the file may have any. Its samples must then be taken in time order. */
bool sm_session_has_switches(const struct sm_session *session);

/** Sends the samples to @sink, and with them the waits. It adds their two events, if there are any. */
struct sm_error *sm_switches_build(struct sm_session *session, struct sm_tree_sink *sink);
