/* One thread's share of the first pass: walks a stretch of records, and notes what the session must know of it. */
#pragma once

#include "import/perf/counters.h"

struct sm_skimmed {
	struct sm_chunk chunk;
	size_t first_run, run_count;
};

struct sm_skim {
	const struct sm_session *session;
	struct sm_cursor rest; /* afterwards, where it stopped; `failed` if at something that is no record */
	const uint8_t *stop;   /* it stops at the first record from here on */
	uint64_t position;     /* of `rest`, as in sm_chunk */

	SM_VEC(struct sm_skimmed) chunks;
	SM_VEC(struct sm_counter_run) runs;
	SM_VEC(struct sm_heap_entry) sideband;
	struct sm_arena copies; /* of the side-band records, so that the file's pages need not come back for them */
	SM_VEC(struct sm_map_entry) deferred;
	SM_VEC(const uint8_t *) totals; /* PERF_RECORD_READ */
};

/** A skim of @records, the first of which lies at @position, up to @stop. */
static inline struct sm_skim sm_skim_of(const struct sm_session *session, struct sm_cursor records, uint64_t position,
					const uint8_t *stop)
{
	return (struct sm_skim){ session, records, stop, position };
}

/** Where a record seems to start, about @offset bytes into @records, or NULL. Only walking up to it can tell. */
const uint8_t *sm_guess_record(struct sm_cursor records, size_t offset);

struct sm_error *sm_skim_run(struct sm_skim *skim);

void sm_skim_clear(struct sm_skim *skim);
