/* Gives each recorded sample the weight that it stands for, and enters that in the ledger. */
#pragma once

#include "perfdata/record.h"
#include "record/evlist.h"

struct sm_weigher {
	struct sm_evlist *evlist;
	/* By stream id, which is one event in one thread on one CPU; plus one. For a group that is read, its place in
	 * `last_readings`; else the part of its last sample's period that goes to the next sample. */
	struct sm_map streams;
	SM_VEC(uint64_t) last_readings; /* a value for each member */
	uint64_t faults_stepped_over;
};

static inline struct sm_weigher sm_weigher_of(struct sm_evlist *evlist)
{
	return (struct sm_weigher){ .evlist = evlist };
}

/** Rewrites @record in place. Page faults are sampled by two events, and only one's samples are *@is_kept. */
struct sm_error *sm_weigh_recorded(struct sm_weigher *weigher, const struct sm_event_fd *event_fd,
				   const struct sm_perf_record *record, struct sm_perf_sample *sample, bool *is_kept);

void sm_weigher_clear(struct sm_weigher *weigher);
