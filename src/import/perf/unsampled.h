/* Gives what was counted and not sampled rows of its own, so that the rows add up to the count. */
#pragma once

#include "import/perf/session.h"
#include "stream/tree_sink.h"

/** Call it once @sinks have all the samples. It adds to the first. */
struct sm_error *sm_unsampled_add(struct sm_session *session, struct sm_tree_sink *sinks, size_t count);
