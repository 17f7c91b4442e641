/* The columns that memory samples add to a profile, and what a view by data needs of a recording. */
#pragma once

#include "import/perf/session.h"
#include "stream/tree_sink.h"

bool sm_session_may_access(const struct sm_session *session);

/** Whether the options ask for what only memory samples have. */
static inline bool sm_load_needs_accesses(const struct sm_load_opts *opts)
{
	return (opts->data_rows && !opts->may_lack_data) || opts->filter.touched.count;
}

/** The error for an input that has none. */
struct sm_error *sm_refuse_lack_of_accesses(const char *name);

/** Adds the columns that the samples may turn out to need. */
struct sm_error *sm_memory_begin(struct sm_session *session, struct sm_access_columns *columns);

/** Once the profile has the cells of @sinks: takes away the columns that stayed unknown. */
struct sm_error *sm_memory_finish(struct sm_session *session, const struct sm_tree_sink *sinks, size_t count);
