/* The few changes that records undergo between the kernel and the file, and what is learnt from them. */
#pragma once

#include "record/binaries.h"
#include "record/blocked.h"
#include "record/commands.h"
#include "record/weighing.h"

struct sm_rewriter {
	struct sm_evlist *evlist;
	struct sm_binaries *binaries;
	struct sm_perf_writer *writer;
	struct sm_weigher weigher;
	struct sm_commands *commands;
	struct sm_blocked *blocked; /* NULL unless waiting is recorded */
	uint64_t samples, lost, throttles;
	uint64_t discarded;   /* samples for which there was room */
	uint64_t latest_time; /* of any sample */
	bool drops_copies;    /* that would be unwound; set it while unwinding is far behind */
	uint64_t traces_cut, traces_with_gaps;
	struct sm_map looks_for_copies; /* of remapped.h */
};

static inline struct sm_rewriter sm_rewriter_of(struct sm_evlist *evlist, struct sm_binaries *binaries,
						struct sm_perf_writer *writer)
{
	return (struct sm_rewriter){ evlist, binaries, writer, sm_weigher_of(evlist) };
}

/** An sm_ring_copier over a rewriter. It leaves out the part of a stack copy that is empty, or must not be stored. */
void sm_rewrite_copy(void *context, const struct sm_perf_record *record, struct sm_buf *out);

/** Rewrites @records, which are whole and from one ring, in place. Some may go, and mappings may be added. */
struct sm_error *sm_rewrite_records(struct sm_rewriter *rewriter, struct sm_buf *records);

void sm_rewriter_clear(struct sm_rewriter *rewriter);
