/* Samples one by one in time order, with those of the processor trace among them. */
#pragma once

#include "import/perf/session.h"

struct sm_ordered_visitor {
	/** @moment is what the session's machine takes as the time. */
	struct sm_error *(*visit)(void *context, const struct sm_perf_sample *sample, uint64_t moment);
	void *context;
	/** Optional: called after each record that was visited or fed to the trace. */
	struct sm_error *(*done)(void *context, const struct sm_perf_record *record);
};

struct sm_error *sm_session_in_order(struct sm_session *session, struct sm_ordered_visitor visitor);
