/*
 * The open events of a recording. Each is opened once for each CPU and each of the target's threads, and the threads
 * that those start inherit copies, which report through the same descriptor.
 */
#pragma once

#include "base/hash.h"
#include "model/event.h"
#include "record/buffers.h"
#include "record/ledger.h"

/** Events that the recorder opens for its own use. They are numbered after the plan's. */
enum sm_helper {
	SM_HELPER_EARLY_FAULTS, /* samples page faults in frequency mode while there have been few */
	SM_HELPER_SWITCHES,	/* reports when threads leave and enter CPUs */
	SM_HELPER_TRACKING,
	SM_HELPER_TIME,		 /* how long the target ran on a CPU, to tell multiplexing from running elsewhere */
	SM_HELPER_ATTACHED_TIME, /* the same for just the threads that were attached to */
	SM_HELPER_BIRTHS,	 /* reports new threads at once, into rings of its own */
	SM_HELPER_SWITCH_STACKS, /* copies the stack of a thread that leaves a CPU, likewise */
	SM_HELPER_COUNT,
};

struct sm_event_fd {
	int fd; /* -1 once it is closed */
	int tid;
	uint32_t event, ring;
	uint64_t id;
	uint64_t stored_id; /* its id in the file; a thread that was attached to later borrows an earlier one's */
	uint64_t period;    /* the latest that it was given */
	uint64_t samples, last_sample_time; /* since the period was set; not those of inherited copies */
	uint64_t sampled; /* in a group that is read: the sum of the changes that samples have shown */
};

/** One event on one CPU, over all threads. */
struct sm_counted {
	uint64_t value, running, lost;
	uint64_t samples; /* in which it had a weight */
	uint64_t first_id;
};

struct sm_evlist {
	const struct sm_record_request *request;
	const struct sm_record_plan *plan;
	const struct sm_kernel *kernel;
	struct sm_event_spec helpers[SM_HELPER_COUNT]; /* one with no name is not needed */
	sm_rings rings, birth_rings, switch_rings;     /* by the target's CPUs */
	SM_VEC(struct sm_event_fd) list;
	SM_VEC(struct sm_counted) counted; /* by event and ring: what closed descriptors had counted */
	struct sm_map by_id;		   /* places in `list`, counted from 1 */
	struct sm_map attached;		   /* tid: the range in `list` of descriptors that do not inherit */
	struct sm_ledger ledger;	   /* empty if whole CPUs are recorded */
	bool enabled;
	uint64_t enabled_at; /* by the records' clock; 0 at the command's exec, and UINT64_MAX until it is */
	bool has_many_faults;
	uint64_t early_faults_end; /* when SM_HELPER_EARLY_FAULTS was stopped; 0 until then */
	uint64_t random;
	size_t late_threads, missed_threads;
};

/** Opens them all, disabled, and fits @plan's stack copies to the buffers. Clear @evlist even if this fails. */
struct sm_error *sm_evlist_open(const struct sm_record_request *request, struct sm_record_plan *plan,
				struct sm_evlist *evlist);
void sm_evlist_clear(struct sm_evlist *evlist);

/** Starts or stops all events but those that report maps and tasks. */
void sm_evlist_switch(struct sm_evlist *evlist, bool on);
void sm_evlist_switch_helper(const struct sm_evlist *evlist, enum sm_helper helper, bool on);

/** Opens the groups that cannot be inherited for a new thread. One that is gone already counts as missed. */
struct sm_error *sm_evlist_attach(struct sm_evlist *evlist, struct sm_thread_id thread, int parent_tid);

/** Closes what was opened for a thread that has ended. */
struct sm_error *sm_evlist_detach(struct sm_evlist *evlist, int tid);

/** A new period near @period for an event that is steered. */
uint64_t sm_evlist_random_period(struct sm_evlist *evlist, const struct sm_event_spec *spec, uint64_t period);

/** What an event's open descriptors have counted so far, and for how long they ran. */
struct sm_error *sm_evlist_peek(const struct sm_evlist *evlist, size_t event, struct sm_count *count);

/** Reads and closes all that are still open. */
struct sm_error *sm_evlist_settle(struct sm_evlist *evlist);

/** An event's count, once settled. `enabled` is above `running` only if it was multiplexed. */
struct sm_count sm_evlist_total(const struct sm_evlist *evlist, size_t event);

uint64_t sm_evlist_samples(const struct sm_evlist *evlist, size_t event);

/** One of an event's ids, or 0 if it is open on none of the target's CPUs. */
uint64_t sm_evlist_id(const struct sm_evlist *evlist, size_t event);

/** The descriptor that the kernel gave @id, or NULL. */
static inline struct sm_event_fd *sm_evlist_find(const struct sm_evlist *evlist, uint64_t id)
{
	uint64_t place = sm_map_get(&evlist->by_id, id, 0);

	return place ? &evlist->list.items[place - 1] : NULL;
}

static inline uint64_t sm_evlist_stored_id(const struct sm_evlist *evlist, uint64_t id)
{
	const struct sm_event_fd *event_fd = sm_evlist_find(evlist, id);

	return event_fd ? event_fd->stored_id : id;
}

static inline size_t sm_helper_event(const struct sm_evlist *evlist, enum sm_helper helper)
{
	return evlist->plan->events.specs.count + helper;
}

static inline const struct sm_event_spec *sm_evlist_spec(const struct sm_evlist *evlist, size_t event)
{
	size_t planned = evlist->plan->events.specs.count;

	return event < planned ? &evlist->plan->events.specs.items[event] : &evlist->helpers[event - planned];
}

static inline struct sm_counted *sm_evlist_counted(const struct sm_evlist *evlist, size_t event, size_t ring)
{
	return &evlist->counted.items[event * evlist->rings.count + ring];
}
