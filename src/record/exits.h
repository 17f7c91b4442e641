/*
 * What each thread has counted when it ends: its CPU time, and its software events.
 *
 * The kernel reports that for events with `inherit_stat`, but from whichever CPU the thread ends on, and a ring is not
 * safe against two CPUs writing at once. So these are counters of their own, with a ring each. Hardware events have
 * none, as they would take the CPU's counters a second time.
 */
#pragma once

#include "record/ledger.h"
#include "record/ring.h"

/** One event of one of the target's threads and its descendants, on one CPU. */
struct sm_exit_counter {
	int fd, tid;
	uint32_t event; /* of the plan, or SM_NONE for CPU time */
	struct sm_ring ring;
};

struct sm_exits {
	const struct sm_kernel *kernel;
	SM_VEC(struct sm_exit_counter) counters;
	SM_VEC(int) anchors; /* one uninherited event a thread, lest the kernel swap a parent's events with a child's */
	struct sm_buf records;
};

/** Opens those that it can, disabled. Where there is none, a thread's share of the unsampled counts is estimated. */
struct sm_error *sm_exits_open(const struct sm_record_request *request, const struct sm_record_plan *plan,
			       struct sm_exits *exits);

void sm_exits_switch(const struct sm_exits *exits, bool on);

/** Call it as counting starts: notes the CPU time that threads born during a delay have had, to leave it out. */
void sm_exits_skip_past(const struct sm_exits *exits, struct sm_ledger *ledger);

/** Enters the counts of the threads that have ended since the last call. */
struct sm_error *sm_exits_drain(struct sm_exits *exits, struct sm_ledger *ledger);

/** After the last drain: enters the CPU time of the threads that reported none. */
void sm_exits_settle(const struct sm_exits *exits, struct sm_ledger *ledger);

void sm_exits_clear(struct sm_exits *exits);
