#include "import/perf/branches.h"
#include "import/perf/build.h"
#include "import/perf/open.h"
#include "import/perf/order.h"
#include "import/perf/preload.h"
#include "stream/sample_sink.h"

/* Takes a trace's instruction counts out again. Theirs is the only synthesized event, and so the last. */
static void drop_last_event(struct sm_profile *profile)
{
	size_t kept = 0;

	profile->events.count--;
	sm_vec_each (cell, &profile->cells)
		if (cell->event < profile->events.count)
			profile->cells.items[kept++] = *cell;
	profile->cells.count = kept;
}

static struct sm_error *load(struct sm_reading *reading)
{
	SM_AUTO(sm_session) *session = NULL;

	SM_TRY(sm_session_open(reading, false, &session));
	SM_TRY(reading->opts->by_branch ? sm_build_branches(session) : sm_build_tree(session));
	if (session->trace && sm_trace_counts_mislead(session->trace))
		drop_last_event(reading->profile);
	return sm_session_finish(session);
}

static struct sm_error *walk(struct sm_reading *reading, struct sm_sample_visitor visitor)
{
	SM_AUTO(sm_session) *session = NULL;
	SM_SCOPED(sm_sample_sink) sink = { 0 };

	SM_TRY(sm_session_open(reading, true, &session));
	SM_TRY(sm_preload(session));
	SM_TRY(sm_sample_sink_init(&sink, session->stream, visitor));
	SM_TRY(sm_session_in_order(session, (struct sm_sink){ sm_sample_sink_take, &sink }, NULL));
	SM_TRY(sm_cuts_warn(&sink.cuts, &reading->profile->warnings));
	return sm_session_finish(session);
}

const struct sm_reader sm_reader_perf_data = {
	.name = "perf.data", .recognise = sm_perf_recognise, .load = load, .walk = walk
};
