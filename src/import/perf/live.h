/* A profile of the last few seconds of a recording that is still being made. */
#pragma once

#include "import/options.h"
#include "stream/stream.h"

struct sm_live {
	const struct sm_load_opts *opts;
	struct sm_profile *profile;
	struct sm_stream *stream;
	SM_VEC(uint32_t) columns; /* the profile's event for each of the header's */
	struct sm_buf kept;	  /* the samples and notes that a window may still need */
	uint64_t changes;	  /* to maps and threads, each of which stays in memory */
};

/** Fills the zeroed @live. @header and @opts outlive it. The recording is of this machine, which @origin describes. */
struct sm_error *sm_live_open(struct sm_live *live, const struct sm_perf_header *header,
			      const struct sm_load_opts *opts, struct sm_origin origin);

/** Takes the recorder's next @records. */
struct sm_error *sm_live_add(struct sm_live *live, struct sm_cursor records);

/** Makes `profile` that of the time from @start to @end, and forgets what is earlier. No view of it may be left. */
struct sm_error *sm_live_show(struct sm_live *live, uint64_t start, uint64_t end);

void sm_live_clear(struct sm_live *live);
