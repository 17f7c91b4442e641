/* One thread's share of the first pass: walks a stretch of records, and notes what the session must know of it. */
#pragma once

#include "import/perf/counters.h"
#include "import/perf/sideband.h"

struct sm_skimmed {
	struct sm_chunk chunk;
	size_t first_run, run_count;
};

/** Set the first four fields and zero the rest. */
struct sm_skim {
	const struct sm_session *session;
	struct sm_cursor rest; /* afterwards, where it stopped; `failed` if at something that is no record */
	const uint8_t *stop;   /* it stops at the first record from here on */
	uint64_t position;     /* of `rest`, as in sm_chunk */

	SM_VEC(struct sm_skimmed) chunks;
	SM_VEC(struct sm_counter_run) runs;
	struct sm_sideband sideband;
	SM_VEC(struct sm_map_entry) deferred;
	SM_VEC(const uint8_t *) totals; /* PERF_RECORD_READ */
	struct sm_losses losses;
};

/** Where a record seems to start, about @offset bytes into @records, or NULL. Only walking up to it can tell. */
const uint8_t *sm_guess_record(struct sm_cursor records, size_t offset);

struct sm_error *sm_skim_run(struct sm_skim *skim);

void sm_skim_clear(struct sm_skim *skim);
