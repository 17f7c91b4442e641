/* Turns samples into a flame chart: a call lasts for as long as samples in a row have it. */
#pragma once

#include "export/timed/tracks.h"

struct sm_call_span {
	uint64_t start, end;
	uint64_t samples, weight; /* of the track's own event, so without waiting */
	uint32_t track, stack;
};

typedef SM_VEC(struct sm_call_span) sm_call_spans;

/** Sets @spans to those of all tracks, by their starts, with a caller before its callee. */
struct sm_error *sm_call_spans_make(const struct sm_tracks *tracks, const struct sm_profile *profile,
				    sm_call_spans *spans);
