#include "import/perf/traced.h"

void sm_drop_misleading_counts(struct sm_session *session)
{
	struct sm_profile *profile = session->reading->profile;
	size_t kept = 0;

	if (!session->trace || !sm_trace_counts_mislead(session->trace))
		return;
	/* Theirs is the only synthesized event, and so the last. */
	profile->events.count--;
	sm_vec_each (cell, &profile->cells)
		if (cell->event < profile->events.count)
			profile->cells.items[kept++] = *cell;
	profile->cells.count = kept;
}
