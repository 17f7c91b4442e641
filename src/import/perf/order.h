/* Sends a perf.data's samples to a sink in time order, with those of the processor trace among them. */
#pragma once

#include "import/perf/session.h"
#include "stream/queue.h"

/** Called with the sink's context after each of the file's records, once the sink has the samples up to it. */
typedef struct sm_error *sm_after_record(void *context, const struct sm_queued *queued);

/** @after may be NULL. */
struct sm_error *sm_session_in_order(struct sm_session *session, struct sm_sink sink, sm_after_record *after);
