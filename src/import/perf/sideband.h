/* The records that change threads and address spaces. Only they need to be put in time order. */
#pragma once

#include "import/perf/session.h"

struct sm_sideband_record {
	struct sm_placed copy; /* so that the file's pages need not come back */
	const uint8_t *original;
	size_t number;
};

struct sm_sideband {
	SM_VEC(struct sm_sideband_record) records;
	struct sm_arena copies;
};

/** @original is where @record, which may be a copy, lies in the file. */
struct sm_error *sm_sideband_keep(struct sm_sideband *sideband, const struct sm_perf_record *record,
				  struct sm_placed original);

/** Takes the records of @later, which follow in the file. */
struct sm_error *sm_sideband_take(struct sm_sideband *sideband, struct sm_sideband *later);

/** Fills the session's machine and tells its symbolizer of the binaries. */
struct sm_error *sm_sideband_apply(struct sm_sideband *sideband, struct sm_session *session);

void sm_sideband_clear(struct sm_sideband *sideband);
