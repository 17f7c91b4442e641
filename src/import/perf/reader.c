#include "import/perf/build.h"
#include "import/perf/traced.h"

static struct sm_error *load(struct sm_reading *reading)
{
	SM_AUTO(sm_session) *session = NULL;

	SM_TRY(sm_session_open(reading, false, &session));
	SM_TRY(reading->opts->by_branch ? sm_build_branches(session) : sm_build_tree(session));
	sm_drop_misleading_counts(session);
	return sm_session_finish(session);
}

static struct sm_error *walk(struct sm_reading *reading, struct sm_sample_visitor visitor)
{
	SM_AUTO(sm_session) *session = NULL;

	SM_TRY(sm_session_open(reading, true, &session));
	SM_TRY(sm_visit_samples(session, visitor));
	return sm_session_finish(session);
}

const struct sm_reader sm_reader_perf_data = {
	.name = "perf.data", .recognise = sm_perf_recognise, .load = load, .walk = walk
};
