/* Gives each recorded sample the weight that it stands for, and enters that in the ledger. */
#pragma once

#include "perfdata/record.h"
#include "record/evlist.h"

struct sm_weigher {
	struct sm_evlist *evlist;
	/* By an event's copy in one thread on one CPU, counted from 1: the place of its last readings, or else the
	 * weight that its last sample left to the next. */
	struct sm_map streams;
	SM_VEC(uint64_t) last_readings; /* a value for each member */
	uint64_t faults_stepped_over;
};

static inline struct sm_weigher sm_weigher_of(struct sm_evlist *evlist)
{
	return (struct sm_weigher){ .evlist = evlist };
}

/** Rewrites @record in place. A sample that is not *@is_kept is one that another stands for. */
struct sm_error *sm_weigh_recorded(struct sm_weigher *weigher, const struct sm_event_fd *event_fd,
				   const struct sm_perf_record *record, struct sm_perf_sample *sample, bool *is_kept);

void sm_weigher_clear(struct sm_weigher *weigher);
