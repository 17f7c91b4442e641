/*
 * Pairs each thread's leaving a CPU with its return, and gives the time between to a stack. All calls come in time
 * order.
 *
 * Where only some waits have a stack, those stand for the thread's others of about the same length. So the totals stay
 * exact, and a long wait is never charged to the place of many short ones. docs/waiting.md gives the method.
 */
#pragma once

#include "base/buf.h"
#include "base/hash.h"
#include "base/vec.h"
#include "model/wait.h"
#include "perfdata/record.h"

struct sm_wait {
	struct sm_perf_stamp stamp; /* its time is the end */
	enum sm_waiting kind;
	uint64_t length;
	const struct sm_buf *stack; /* bytes that were given for it, or NULL */
};

struct sm_waiter;

struct sm_waits {
	struct sm_error *(*take)(void *context, const struct sm_wait *wait);
	void *context;

	SM_VEC(struct sm_waiter *) threads;
	struct sm_map places; /* by tid, counted from 1 */
	double estimated, estimated_squares;
};

static inline struct sm_waits sm_waits_into(struct sm_error *(*take)(void *, const struct sm_wait *), void *context)
{
	return (struct sm_waits){ take, context };
}

/** A thread leaves its CPU. If it seemed to be waiting already, its return was missed, and that wait is dropped. */
struct sm_error *sm_waits_leave(struct sm_waits *waits, const struct sm_perf_stamp *stamp, enum sm_waiting kind);

/** Corrects the kind of the wait that the thread is in. */
void sm_waits_reclassify(struct sm_waits *waits, int32_t tid, enum sm_waiting kind);

/** A thread is on a CPU again. */
struct sm_error *sm_waits_enter(struct sm_waits *waits, int32_t tid, uint64_t time);

bool sm_waits_is_waiting(const struct sm_waits *waits, int32_t tid);

/** The stack with which a thread is about to leave its CPU. */
struct sm_error *sm_waits_stack_ahead(struct sm_waits *waits, const struct sm_perf_stamp *stamp, const void *stack,
				      size_t size);

/** A stack that was read from `stamp->time` until @until. It counts if one wait lasted all that time. */
struct sm_error *sm_waits_stack_within(struct sm_waits *waits, const struct sm_perf_stamp *stamp, uint64_t until,
				       const void *stack, size_t size);

enum sm_thread_change {
	SM_THREAD_STARTS,	 /* and is ready until it first runs */
	SM_THREAD_STARTS_UNSEEN, /* its first run may not be reported */
	SM_THREAD_EXECS,
	SM_THREAD_ENDS,
};

struct sm_error *sm_waits_change(struct sm_waits *waits, const struct sm_perf_stamp *stamp,
				 enum sm_thread_change change);

/** Hands on what has been held back for @longest nanoseconds, and the parts so far of waits that last as long. */
struct sm_error *sm_waits_settle(struct sm_waits *waits, uint64_t time, uint64_t longest);

/** Hands on all that is held back. Waits that have not ended count up to @time, unless that is 0. */
struct sm_error *sm_waits_finish(struct sm_waits *waits, uint64_t time);

/** As `wait_grain` of an event, for the waits that were blocked. */
uint64_t sm_waits_grain(const struct sm_waits *waits);

void sm_waits_clear(struct sm_waits *waits);
