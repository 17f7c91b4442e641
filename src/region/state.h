/*
 * The state behind a handle. What belongs to a process or a thread lies in memory that fork() leaves zeroed in the
 * child: the child needs no handler, inherits no held lock, and never writes its parent's regions a second time.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/hash.h"
#include "base/intern.h"
#include "region/label_cache.h"
#include "region/settings.h"
#include "region/thread_counters.h"

/** The records that a thread holds per counter. With the thread's name they fill a page of the file. */
#define SM_REGION_BUFFER (SM_MM_MAX_PAGE / sizeof(struct sm_mm_record) - 1)

struct sm_open_region {
	uint64_t label;
	uint64_t start[SM_REGION_MAX_COUNTERS];
};

enum sm_thread_state { SM_THREAD_NEW, SM_THREAD_RECORDING, SM_THREAD_BROKEN };

/** Only its own thread changes it, except for the fields under the process's lock. */
struct sm_region_thread {
	enum sm_thread_state state;
	bool subtracts;
	bool only_time; /* wall time alone, with nothing subtracted: the default, which has a shorter path */
	uint32_t id, counter_count;
	_Atomic uint32_t depth;
	_Atomic uint32_t filled; /* records; those below it no longer change, so any thread may write them out */
	uint32_t flush_at;
	uint64_t readings[SM_REGION_MAX_COUNTERS];
	uint64_t now[SM_REGION_MAX_COUNTERS];	   /* `readings` less `excluded`, but never falling */
	uint64_t excluded[SM_REGION_MAX_COUNTERS]; /* counted before the thread began, or in our own work */
	SM_VEC(struct sm_open_region) stack;	   /* `depth` of them are in use */
	struct sm_intern labels;
	SM_VEC(uint64_t) label_ids;
	struct sm_buf key;
	struct sm_regions *regions;
	struct sm_thread_counters counters;

	/* Under the lock. */
	struct sm_region_thread *next, **link;
	uint32_t written;
	pthread_t pthread;
	char name[16];
	uint64_t name_id;

	struct sm_label_cache cache; /* in front of `labels` */
	struct sm_mm_record records[SM_REGION_MAX_COUNTERS][SM_REGION_BUFFER];
};

/** The kinds of problem in a process. Only the first of each kind is reported. */
enum sm_region_trouble {
	SM_TROUBLE_WRITING,
	SM_TROUBLE_THREAD,
	SM_TROUBLE_COUNTER,
	SM_TROUBLE_UNBALANCED,
	SM_TROUBLE_LEFT_OPEN,
};

struct sm_region_process {
	pthread_mutex_t lock; /* guards the other fields; zero, as in a new child, is unlocked */
	int cancel_state;     /* of the thread that holds it */
	bool started, closed;
	struct sm_region_files files;
	struct sm_region_thread *threads;
	struct sm_map uses_of_tid;
	unsigned troubles;
	struct sm_error *error; /* the first since the last flush */
};

enum sm_edge { SM_AFTER_BEGIN, SM_AFTER_END, SM_EDGES };

struct sm_regions {
	pthread_key_t key; /* to the thread's state */
	struct sm_region_process *process;
	int opener; /* process id */
	uint64_t clock_origin;
	/** When subtracting: what is counted between the last reading of one call and the first of the next. */
	uint64_t call_cost[SM_EDGES][SM_REGION_MAX_COUNTERS];
	struct sm_region_run run;
};

/** sm_regions_open(), which asks @resolver about the counters' names that are neither generic nor in sysfs. */
struct sm_error *sm_regions_open_with(const struct sm_regions_opts *opts, const struct sm_event_resolver *resolver,
				      struct sm_regions **out);

/* process.c: what threads share. Call sm_region_complain() and those below it with the lock held. */

/** Zeroed memory, for munmap(), that is zero again in a child. */
struct sm_error *sm_region_private_memory(size_t size, void **out);
void sm_region_lock(struct sm_region_process *process);
void sm_region_unlock(struct sm_region_process *process);

/** Keeps @error, unless NULL, for the next flush to return, and puts it in the files for `report` to show. */
void sm_region_complain(struct sm_region_process *process, enum sm_region_trouble trouble, struct sm_error *error);

/** Writes the metadata and what is known to spoil the counts. */
struct sm_error *sm_region_describe(struct sm_regions *regions);

/** Starts the counters of the calling thread, whose state @thread becomes. A failure leaves it broken. */
struct sm_error *sm_region_attach(struct sm_regions *regions, struct sm_region_thread *thread);

/** Writes out the records of any thread. */
void sm_region_write_out(struct sm_region_thread *thread);

/** Writes out @thread, and releases all but its own memory. */
void sm_region_detach(struct sm_region_thread *thread);

/* marks.c: beginning and ending. Not under the lock. */

/** Gives the calling thread, which has no state or a new one, its counters. */
struct sm_error *sm_region_start_thread(struct sm_regions *regions);

/** Ends all the regions of the calling thread, whose state is @thread or NULL. */
void sm_region_end_all(struct sm_region_thread *thread);

/** Measures empty regions on the calling thread, to set `call_cost` and `run.overhead`. It leaves no records. */
void sm_region_calibrate(struct sm_regions *regions, struct sm_region_thread *thread);
