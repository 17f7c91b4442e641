/*
 * Gets stacks for waits, at a bounded cost. With privilege the kernel copies one at each switch, while those are few.
 * Otherwise blocked threads are looked at, at random times.
 */
#pragma once

#include "record/rewrite.h"

/** The id of the samples that looks make. The kernel's are small numbers. */
#define SM_LOOK_ID (1ULL << 62)

struct sm_wait_stacks {
	struct sm_evlist *evlist;
	struct sm_blocked blocked;
	int timer; /* readable when it is time for a look */
	uint64_t began, random;
	double looks, copies; /* that may still be made; both grow back with time */
	uint64_t refilled_at, counted_departures;
	bool copies_at_switches;
	uint64_t stopped_at, departures_at_stop; /* of those copies, or of the latest second without them */
	double busy_cpus;			 /* on the whole machine, of late */
	uint64_t load_read_at;
};

struct sm_error *sm_wait_stacks_open(struct sm_wait_stacks *stacks, struct sm_evlist *evlist);

/** Replaces @records by the stacks that the kernel has copied. Call it after the other rings were read. */
struct sm_error *sm_wait_stacks_take(struct sm_wait_stacks *stacks, struct sm_rewriter *rewriter, struct sm_ring *ring,
				     struct sm_buf *records);

/** Replaces @records by the stacks of some blocked threads, or with @is_last of all, and sets the timer again. */
struct sm_error *sm_wait_stacks_look(struct sm_wait_stacks *stacks, struct sm_rewriter *rewriter, bool is_last,
				     struct sm_buf *records);

/** Says if threads could not be read. */
struct sm_error *sm_wait_stacks_warn(const struct sm_wait_stacks *stacks, struct sm_warnings *notes);

void sm_wait_stacks_clear(struct sm_wait_stacks *stacks);
