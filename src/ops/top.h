/* Records without a file, and gives a profile of the last few seconds whenever asked. */
#pragma once

#include "import/options.h"
#include "ops/record.h"

/** Everything is borrowed. */
struct sm_top_job {
	struct sm_record_job record; /* its target runs already */
	struct sm_load_opts load;
	uint64_t window_ns;
};

struct sm_top;

/** @job outlives it. */
struct sm_error *sm_top_start(const struct sm_top_job *job, struct sm_top **out);

/** Lends *@profile until the next call, by when no view of it may be left. *@has_ended: so has the target. */
struct sm_error *sm_top_look(struct sm_top *top, struct sm_profile **profile, bool *has_ended);

void sm_top_free(struct sm_top *top);
SM_DEFINE_AUTO(sm_top)
