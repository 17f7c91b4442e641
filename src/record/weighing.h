/* Gives each recorded sample the weight that it stands for, and enters that in the ledger. */
#pragma once

#include "perfdata/record.h"
#include "record/feeds.h"

/** Set `feeds`; the rest starts as zero. */
struct sm_weigher {
	struct sm_feeds *feeds;
	/* By an event's copy in one thread on one CPU, counted from 1: the place of its last readings, or else the
	 * weight that its last sample left to the next. */
	struct sm_map streams;
	SM_VEC(uint64_t) last_readings; /* a value for each member */
	uint64_t faults_stepped_over;
};

/** Rewrites @record in place. A sample that is not *@is_kept is one that another stands for. */
struct sm_error *sm_weigh_recorded(struct sm_weigher *weigher, const struct sm_feed *feed,
				   const struct sm_perf_record *record, struct sm_perf_sample *sample, bool *is_kept);

void sm_weigher_clear(struct sm_weigher *weigher);
