#include "import/perf/branches.h"
#include "import/perf/build.h"
#include "import/perf/memory.h"
#include "import/perf/open.h"
#include "import/perf/order.h"
#include "import/perf/preload.h"
#include "stream/sample_sink.h"

static struct sm_error *load(struct sm_reading *reading)
{
	SM_AUTO(sm_session) *session = NULL;

	SM_TRY(sm_session_open(reading, false, &session));
	SM_TRY(reading->opts->by_branch ? sm_build_branches(session) : sm_build_tree(session));
	if (session->trace && sm_trace_counts_mislead(session->trace))
		sm_profile_drop_event(reading->profile, session->columns.items[sm_trace_exact_event(session->trace)]);
	return sm_session_finish(session);
}

static struct sm_error *walk(struct sm_reading *reading, struct sm_sample_visitor visitor)
{
	SM_AUTO(sm_session) *session = NULL;
	SM_SCOPED(sm_sample_sink) sink = { 0 };

	SM_TRY(sm_session_open(reading, true, &session));
	if (reading->opts->filter.touched.count && !sm_session_may_access(session))
		return sm_refuse_lack_of_accesses(reading->input->name);
	SM_TRY(sm_preload(session));
	SM_TRY(sm_sample_sink_init(&sink, session->stream, visitor));
	SM_TRY(sm_session_in_order(session, (struct sm_sink){ sm_sample_sink_take, &sink }, NULL));
	SM_TRY(sm_cuts_warn(&sink.cuts, &reading->profile->warnings));
	return sm_session_finish(session);
}

const struct sm_reader sm_reader_perf_data = {
	.name = "perf.data", .recognise = sm_perf_recognise, .load = load, .walk = walk
};
