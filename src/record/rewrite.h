/* The few changes that records undergo between the kernel and the file, and what is learnt from them. */
#pragma once

#include "record/binaries.h"
#include "record/weighing.h"

struct sm_rewriter {
	struct sm_evlist *evlist;
	struct sm_binaries *binaries;
	struct sm_perf_writer *writer;
	struct sm_weigher weigher;
	uint64_t samples, lost, throttles;
	uint64_t discarded; /* samples for which there was room */
	uint64_t traces_cut, traces_with_gaps;
};

static inline struct sm_rewriter sm_rewriter_of(struct sm_evlist *evlist, struct sm_binaries *binaries,
						struct sm_perf_writer *writer)
{
	return (struct sm_rewriter){ evlist, binaries, writer, sm_weigher_of(evlist) };
}

/** Rewrites @records, which are whole and from one ring, in place. They may shrink. */
struct sm_error *sm_rewrite_records(struct sm_rewriter *rewriter, struct sm_buf *records);

void sm_rewriter_clear(struct sm_rewriter *rewriter);
