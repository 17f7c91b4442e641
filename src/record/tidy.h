/* The few changes that records undergo between the kernel and the file, and what is learnt from them. */
#pragma once

#include "record/binaries.h"
#include "record/weighing.h"

/** Zero but for the first four. */
struct sm_tidier {
	struct sm_feeds *feeds;
	struct sm_binaries *binaries;
	struct sm_perf_writer *writer;
	struct sm_weigher weigher;
	uint64_t samples, lost, throttles;
	uint64_t discarded; /* samples for which there was room */
	uint64_t traces_cut, traces_with_gaps;
};

/** Rewrites @records, which are whole and from one ring, in place. They may shrink. */
struct sm_error *sm_tidy_records(struct sm_tidier *tidier, struct sm_buf *records);

void sm_tidier_clear(struct sm_tidier *tidier);
