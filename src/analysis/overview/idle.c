#include "analysis/overview/idle.h"

#define MINOR 0.25	    /* of the work of the busiest thread */
#define WAKING_NS 20e3	    /* what a wait is taken to cost, for threads that are never sampled */
#define FIRST_THREAD_NS 1e6 /* which lets a process's own thread lead where none does any work */
#define PIECES_A_SECOND 2   /* at most, in which one long wait is stored */

/*
 * Where no thread has much to do, one that waits for an answer matters more than one that ticks. So this much of such
 * waiting counts as work, and this much of any by a process's first thread.
 */
#define AWAITING_AN_ANSWER 0.03
#define AWAITING_IN_FIRST_THREAD 0.01

struct sm_idle_thread {
	double work;
	double lock_ns, lock_waits;
	uint64_t blocks;	   /* one bit for each in which it does more than wait for a child */
	uint64_t held_up_by_child; /* likewise, where that wait counts */
};

static uint32_t block_of(const struct sm_profile *profile, const struct sm_cell *cell)
{
	return SM_MIN(cell->slice / profile->slices_per_block, SM_MAX_BLOCKS - 1);
}

static struct sm_idle_thread *thread_of(const struct sm_idleness *idleness, const struct sm_cell *cell)
{
	return &idleness->threads.items[idleness->thread_of_task[cell->task]];
}

static struct sm_error *number_threads(struct sm_idleness *idleness)
{
	const struct sm_profile *profile = idleness->profile;
	SM_SCOPED(sm_map) places = { 0 };
	uint64_t *place;

	SM_TRY_ALLOC(idleness->thread_of_task = calloc(sm_intern_count(&profile->tasks) + 1, sizeof(uint32_t)));
	for (uint32_t id = 0; id < sm_intern_count(&profile->tasks); id++) {
		const struct sm_task *task = sm_profile_task(profile, id);

		SM_TRY(sm_map_slot(&places, sm_key((uint32_t)task->tid, task->tid < 0 ? task->name : task->process),
				   &place));
		if (!*place) {
			SM_TRY(sm_vec_push(&idleness->threads,
					   (struct sm_idle_thread){ task->tid == task->pid ? FIRST_THREAD_NS : 0 }));
			*place = idleness->threads.count;
		}
		idleness->thread_of_task[id] = (uint32_t)*place - 1;
	}
	return NULL;
}

static struct sm_error *learn_cause(struct sm_idleness *idleness, sm_node_id node)
{
	const struct sm_profile *profile = idleness->profile;
	sm_node_id at = node;

	if (sm_map_get(&idleness->causes, node, 0))
		return NULL;
	while (at && !(sm_profile_frame(profile, sm_tree_frame(profile->tree, at))->flags & SM_FRAME_WAIT))
		at = sm_tree_parent(profile->tree, at);

	const char *name =
		at ? sm_profile_string(profile, sm_profile_frame(profile, sm_tree_frame(profile->tree, at))->name) : "";
	return sm_map_put(&idleness->causes, node, sm_wait_cause_of_frame(name) + 1);
}

enum sm_wait_cause sm_idleness_cause(const struct sm_idleness *idleness, const struct sm_cell *cell)
{
	if (idleness->profile->events.items[cell->event].waiting == SM_READY)
		return SM_WAIT_CPU;
	return (enum sm_wait_cause)(sm_map_get(&idleness->causes, cell->node, 1) - 1);
}

static struct sm_error *sum_work(struct sm_idleness *idleness, const double *cpu_ns)
{
	const struct sm_profile *profile = idleness->profile;

	sm_vec_each (cell, &profile->cells) {
		const struct sm_event *event = &profile->events.items[cell->event];
		struct sm_idle_thread *thread = thread_of(idleness, cell);

		if (!event->waiting) {
			thread->work += cpu_ns[cell->event] * (double)cell->value;
			thread->blocks |= (uint64_t)(cpu_ns[cell->event] > 0 && cell->samples)
					  << block_of(profile, cell);
			continue;
		}
		SM_TRY(learn_cause(idleness, cell->node));

		enum sm_wait_cause cause = sm_idleness_cause(idleness, cell);
		const struct sm_task *task = sm_profile_task(profile, cell->task);
		double part = cause == SM_WAIT_DISK				 ? 1
			      : cause == SM_WAIT_POLL				 ? AWAITING_AN_ANSWER / 2
			      : cause == SM_WAIT_NETWORK			 ? AWAITING_AN_ANSWER
			      : task->tid == task->pid && cause != SM_WAIT_CHILD ? AWAITING_IN_FIRST_THREAD
										 : 0;
		thread->work += part * sm_event_real(event, cell->value) +
				(cause == SM_WAIT_SLEEP ? 0 : WAKING_NS * (double)cell->samples);
		thread->blocks |= (uint64_t)(cause != SM_WAIT_CHILD) << block_of(profile, cell);
		if (cause == SM_WAIT_LOCK) {
			thread->lock_ns += sm_event_real(event, cell->value);
			thread->lock_waits += (double)cell->samples;
		}
	}
	return NULL;
}

/* A parent waits as long as its child works, so that counts only where the child is not seen. */
static struct sm_error *judge_children(struct sm_idleness *idleness, const double *cpu_ns)
{
	const struct sm_profile *profile = idleness->profile;
	double active[SM_MAX_BLOCKS] = { 0 };
	SM_SCOPED(sm_map) waited = { 0 }; /* by thread and block */
	SM_SCOPED(sm_map) own = { 0 };	  /* likewise, its part of `active` */
	uint64_t *sum;

	sm_vec_each (cell, &profile->cells) {
		const struct sm_event *event = &profile->events.items[cell->event];
		bool is_child = event->waiting && sm_idleness_cause(idleness, cell) == SM_WAIT_CHILD;
		double amount =
			event->waiting ? sm_event_real(event, cell->value) : cpu_ns[cell->event] * (double)cell->value;

		if (!is_child && event->waiting && sm_idleness_is_idle(idleness, cell))
			continue;
		SM_TRY(sm_map_slot(is_child ? &waited : &own,
				   sm_key(idleness->thread_of_task[cell->task], block_of(profile, cell)), &sum));
		*sum += (uint64_t)amount;
		active[block_of(profile, cell)] += is_child ? 0 : amount;
	}
	sm_vec_each (cell, &profile->cells) {
		uint32_t block = block_of(profile, cell);
		uint64_t key = sm_key(idleness->thread_of_task[cell->task], block);
		double others = active[block] - (double)sm_map_get(&own, key, 0);

		thread_of(idleness, cell)->held_up_by_child |=
			(uint64_t)(others < (double)sm_map_get(&waited, key, 0) / 2) << block;
	}
	return NULL;
}

struct sm_error *sm_idleness_init(struct sm_idleness *idleness, const struct sm_profile *profile, const double *cpu_ns)
{
	bool has_waiting = false;

	idleness->profile = profile;
	SM_TRY(number_threads(idleness));
	sm_vec_each (event, &profile->events)
		has_waiting |= event->waiting;
	if (!has_waiting)
		return NULL;
	SM_TRY(sum_work(idleness, cpu_ns));
	sm_vec_each (thread, &idleness->threads)
		for (size_t block = 0; block < SM_MAX_BLOCKS; block++)
			if (thread->blocks >> block & 1)
				idleness->most_work[block] = SM_MAX(idleness->most_work[block], thread->work);
	return judge_children(idleness, cpu_ns);
}

bool sm_idleness_is_idle(const struct sm_idleness *idleness, const struct sm_cell *cell)
{
	const struct sm_idle_thread *thread = thread_of(idleness, cell);
	enum sm_wait_cause cause = sm_idleness_cause(idleness, cell);
	uint32_t block = block_of(idleness->profile, cell);

	if (cause == SM_WAIT_CHILD)
		return !(thread->held_up_by_child >> block & 1);
	/* A thread that gets a lock again and again is not parked on it. */
	if (cause == SM_WAIT_CPU || cause == SM_WAIT_DISK ||
	    (cause == SM_WAIT_LOCK && thread->lock_waits > PIECES_A_SECOND * (1 + thread->lock_ns / 1e9)))
		return false;
	return thread->work < MINOR * idleness->most_work[block];
}

void sm_idleness_clear(struct sm_idleness *idleness)
{
	free(idleness->thread_of_task);
	sm_vec_clear(&idleness->threads);
	sm_map_clear(&idleness->causes);
}
