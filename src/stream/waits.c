#include "stream/waits.h"

enum { BUCKETS = 12, SHORTEST_BUCKET_BITS = 12 }; /* of lengths: up to 4 µs, then each four times as long */

#define STACK_STANDS_FOR_NS 5000000000ULL /* after which it says nothing of a thread's new waits */
#define HELD_NS 20000000		  /* at most, once a stack is at hand, so that waits stay near their time */

enum state { RUNNING, WAITING, STARTING, ENDED };

/* Waits of one length that had no stack, and the latest that had one. */
struct bucket {
	uint64_t owed, owed_since, owed_until;
	struct sm_buf stack;
	uint64_t stack_time;
	uint64_t stood_for; /* by that stack, of other waits */
	uint64_t exact;	    /* handed on with their own stacks, while none has been estimated */
	bool has_estimate;
};

struct sm_waiter {
	struct sm_perf_stamp stamp; /* of the latest change of state */
	enum state state;
	enum sm_waiting kind;
	uint64_t handed_until;
	struct sm_buf stack;  /* of this wait or, while it runs, of the next; empty if none */
	uint64_t stack_until; /* how long the wait must last for that to be true */
	struct bucket ready, blocked[BUCKETS];
};

static struct sm_waiter *find(const struct sm_waits *waits, int32_t tid)
{
	uint64_t place = sm_map_get(&waits->places, (uint32_t)tid, 0);

	return place ? waits->threads.items[place - 1] : NULL;
}

static struct sm_error *find_or_add(struct sm_waits *waits, const struct sm_perf_stamp *stamp, struct sm_waiter **out)
{
	if ((*out = find(waits, stamp->tid)))
		return NULL;
	SM_TRY(sm_vec_reserve(&waits->threads, waits->threads.count + 1));
	SM_TRY_ALLOC(*out = calloc(1, sizeof(**out)));
	(*out)->stamp = *stamp;
	waits->threads.items[waits->threads.count++] = *out;
	return sm_map_put(&waits->places, (uint32_t)stamp->tid, waits->threads.count);
}

static void waiter_free(struct sm_waiter *thread)
{
	for (size_t i = 0; i < BUCKETS; i++)
		sm_buf_clear(&thread->blocked[i].stack);
	sm_buf_clear(&thread->stack);
	free(thread);
}

static struct sm_error *hand_on(struct sm_waits *waits, const struct sm_waiter *thread, enum sm_waiting kind,
				uint64_t end, uint64_t length, const struct sm_buf *stack)
{
	struct sm_wait wait = { thread->stamp, kind, length, stack && stack->size ? stack : NULL };

	wait.stamp.time = end;
	return length ? waits->take(waits->context, &wait) : NULL;
}

/* The variance of a weight that stands for @owed besides itself is about their product. */
static void note_estimate(struct sm_waits *waits, struct bucket *bucket, uint64_t weight, uint64_t owed)
{
	bucket->has_estimate |= owed > 0;
	bucket->exact += weight;
	if (bucket->has_estimate) {
		waits->estimated += (double)bucket->exact;
		bucket->exact = 0;
	}
	waits->estimated_squares += (double)(weight + 2 * bucket->stood_for) * (double)owed;
	bucket->stood_for += owed;
}

static bool has_standing_stack(const struct bucket *bucket)
{
	return bucket->stack.size && bucket->stack_time + STACK_STANDS_FOR_NS > bucket->owed_until;
}

static struct sm_error *pay(struct sm_waits *waits, struct sm_waiter *thread, struct bucket *bucket, uint64_t time)
{
	bool has_stack = has_standing_stack(bucket);
	uint64_t owed = bucket->owed;

	bucket->owed = 0;
	if (has_stack)
		note_estimate(waits, bucket, owed, owed);
	return hand_on(waits, thread, bucket == &thread->ready ? SM_READY : SM_BLOCKED, time ?: bucket->owed_until,
		       owed, has_stack ? &bucket->stack : NULL);
}

/* Pays what has been owed since before @limit, at @time; with 0, at the end of the last wait. */
static struct sm_error *pay_older(struct sm_waits *waits, struct sm_waiter *thread, uint64_t limit, uint64_t time)
{
	for (struct bucket *bucket = thread->blocked; bucket < thread->blocked + BUCKETS; bucket++)
		if (bucket->owed && bucket->owed_since <= limit)
			SM_TRY(pay(waits, thread, bucket, time));
	return thread->ready.owed ? pay(waits, thread, &thread->ready, time) : NULL;
}

static void owe(struct bucket *bucket, uint64_t length, uint64_t time)
{
	bucket->owed_since = bucket->owed ? bucket->owed_since : time;
	bucket->owed_until = time;
	bucket->owed += length;
}

static struct bucket *bucket_of(struct sm_waiter *thread, uint64_t length)
{
	int bits = 64 - __builtin_clzll(length | 1);

	return &thread->blocked[SM_MIN(SM_MAX(bits - SHORTEST_BUCKET_BITS + 1, 0) / 2, BUCKETS - 1)];
}

static struct sm_error *end_wait(struct sm_waits *waits, struct sm_waiter *thread, uint64_t time)
{
	uint64_t length = time - SM_MIN(time, thread->handed_until);
	bool has_stack = thread->stack.size && time >= thread->stack_until;

	/* Where a thread was preempted says nothing about where else it was. */
	if (thread->kind == SM_READY) {
		if (has_stack)
			return hand_on(waits, thread, SM_READY, time, length, &thread->stack);
		owe(&thread->ready, length, time);
		return time - thread->ready.owed_since > HELD_NS ? pay(waits, thread, &thread->ready, time) : NULL;
	}

	struct bucket *bucket = bucket_of(thread, time - SM_MIN(time, thread->stamp.time));
	if (!has_stack) {
		owe(bucket, length, time);
		return time - bucket->owed_since > HELD_NS && has_standing_stack(bucket)
			       ? pay(waits, thread, bucket, time)
			       : NULL;
	}

	struct sm_buf spare = bucket->stack;
	bucket->stack = thread->stack;
	bucket->stack_time = time;
	bucket->stood_for = 0;
	thread->stack = spare;
	length += bucket->owed;
	note_estimate(waits, bucket, length, bucket->owed);
	bucket->owed = 0;
	return hand_on(waits, thread, SM_BLOCKED, time, length, &bucket->stack);
}

struct sm_error *sm_waits_enter(struct sm_waits *waits, int32_t tid, uint64_t time)
{
	struct sm_waiter *thread = find(waits, tid);

	if (!thread || thread->state == ENDED)
		return NULL;
	if (thread->state != RUNNING)
		SM_TRY(end_wait(waits, thread, time));
	thread->state = RUNNING;
	sm_buf_truncate(&thread->stack, 0);
	return NULL;
}

struct sm_error *sm_waits_leave(struct sm_waits *waits, const struct sm_perf_stamp *stamp, enum sm_waiting kind)
{
	struct sm_waiter *thread;

	if (stamp->tid <= 0) /* the idle task, or one that has no id here */
		return NULL;
	SM_TRY(find_or_add(waits, stamp, &thread));
	if (thread->state == ENDED)
		return NULL;
	if (thread->state != RUNNING)
		sm_buf_truncate(&thread->stack, 0);
	thread->state = WAITING;
	thread->stamp = *stamp;
	thread->handed_until = stamp->time;
	thread->kind = kind;
	return NULL;
}

void sm_waits_reclassify(struct sm_waits *waits, int32_t tid, enum sm_waiting kind)
{
	struct sm_waiter *thread = find(waits, tid);

	if (thread)
		thread->kind = kind;
}

bool sm_waits_is_waiting(const struct sm_waits *waits, int32_t tid)
{
	const struct sm_waiter *thread = find(waits, tid);

	return thread && thread->state == WAITING;
}

static struct sm_error *set_stack(struct sm_waiter *thread, uint64_t until, const void *stack, size_t size)
{
	sm_buf_truncate(&thread->stack, 0);
	sm_buf_add(&thread->stack, stack, size);
	thread->stack_until = until;
	return sm_buf_check(&thread->stack);
}

struct sm_error *sm_waits_stack_ahead(struct sm_waits *waits, const struct sm_perf_stamp *stamp, const void *stack,
				      size_t size)
{
	struct sm_waiter *thread;

	if (stamp->tid <= 0)
		return NULL;
	SM_TRY(find_or_add(waits, stamp, &thread));
	if (thread->state == ENDED)
		return NULL;
	thread->state = RUNNING;
	return set_stack(thread, 0, stack, size);
}

struct sm_error *sm_waits_stack_within(struct sm_waits *waits, const struct sm_perf_stamp *stamp, uint64_t until,
				       const void *stack, size_t size)
{
	struct sm_waiter *thread = find(waits, stamp->tid);

	if (!thread || thread->state != WAITING || thread->kind != SM_BLOCKED || thread->stack.size)
		return NULL;
	return set_stack(thread, until, stack, size);
}

struct sm_error *sm_waits_change(struct sm_waits *waits, const struct sm_perf_stamp *stamp,
				 enum sm_thread_change change)
{
	struct sm_waiter *thread;

	SM_TRY(find_or_add(waits, stamp, &thread));
	SM_TRY(pay_older(waits, thread, UINT64_MAX,
			 stamp->time - 1)); /* while the stacks' addresses mean what they did */
	for (size_t i = 0; i < BUCKETS; i++)
		sm_buf_clear(&thread->blocked[i].stack);
	sm_buf_clear(&thread->stack);
	thread->state = change == SM_THREAD_STARTS ? STARTING : change == SM_THREAD_ENDS ? ENDED : RUNNING;
	thread->stamp = *stamp;
	thread->handed_until = stamp->time;
	thread->kind = SM_READY;
	return NULL;
}

static struct sm_error *forget_ended(struct sm_waits *waits, uint64_t before)
{
	size_t kept = 0;

	sm_vec_each (thread, &waits->threads) {
		if ((*thread)->state == ENDED && (*thread)->stamp.time < before)
			waiter_free(*thread);
		else
			waits->threads.items[kept++] = *thread;
	}
	if (kept == waits->threads.count)
		return NULL;
	waits->threads.count = kept;
	sm_map_clear(&waits->places);
	for (size_t i = 0; i < kept; i++)
		SM_TRY(sm_map_put(&waits->places, (uint32_t)waits->threads.items[i]->stamp.tid, i + 1));
	return NULL;
}

struct sm_error *sm_waits_settle(struct sm_waits *waits, uint64_t time, uint64_t longest)
{
	uint64_t limit = time - SM_MIN(time, longest);

	sm_vec_each (each, &waits->threads) {
		struct sm_waiter *thread = *each;

		SM_TRY(pay_older(waits, thread, limit, time));
		if (thread->state != WAITING || thread->handed_until > limit)
			continue;
		SM_TRY(hand_on(waits, thread, thread->kind, time, time - thread->handed_until, &thread->stack));
		thread->handed_until = time;
	}
	return forget_ended(waits, limit);
}

struct sm_error *sm_waits_finish(struct sm_waits *waits, uint64_t time)
{
	sm_vec_each (thread, &waits->threads) {
		(*thread)->stack_until = 0; /* it was read after the end, and the wait still lasted */
		if (time && (*thread)->state == WAITING)
			SM_TRY(sm_waits_enter(waits, (*thread)->stamp.tid, time));
		SM_TRY(pay_older(waits, *thread, UINT64_MAX, time));
	}
	return NULL;
}

uint64_t sm_waits_grain(const struct sm_waits *waits)
{
	return waits->estimated > 0 ? (uint64_t)(waits->estimated_squares / waits->estimated) : 0;
}

void sm_waits_clear(struct sm_waits *waits)
{
	sm_vec_each (thread, &waits->threads)
		waiter_free(*thread);
	sm_vec_clear(&waits->threads);
	sm_map_clear(&waits->places);
}
