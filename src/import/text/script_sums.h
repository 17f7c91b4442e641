/* Adds up the samples of `perf script` text in their order, and finds the events that were read as a group. */
#pragma once

#include "base/hash.h"
#include "base/lock.h"
#include "import/reader.h"
#include "import/text/script_header.h"

/** The event of samples that name none. */
#define SM_UNNAMED_EVENT "samples"

struct sm_script_sample {
	struct sm_script_header header;
	sm_node_id node;
	bool is_filtered_out;
};

struct sm_script_sums {
	struct sm_reading *reading;
	pthread_mutex_t *profile_lock;
	struct sm_tally tally;
	struct sm_intern thread_names, task_keys;
	SM_VEC(uint32_t) tasks; /* by id in `task_keys`: the task's id in the profile */
	struct sm_intern event_names;
	SM_VEC(struct sm_script_event) events;
	struct sm_map last_places; /* by a group's leader and a tid: the node and task of its last sample */
	uint64_t samples;
	bool has_unnamed;
	struct {
		uint64_t time;
		sm_node_id node;
		uint32_t task, leader, latest;
	} burst; /* the samples just seen that share their time, thread and stack */
};

static inline struct sm_script_sums sm_script_sums_of(struct sm_reading *reading, pthread_mutex_t *profile_lock)
{
	return (struct sm_script_sums){ reading, profile_lock, .tally.fine = reading->opts->timeline };
}

struct sm_error *sm_script_sums_add(struct sm_script_sums *sums, const struct sm_script_sample *sample);

/** Gives the profile its events and cells. */
struct sm_error *sm_script_sums_finish(struct sm_script_sums *sums);

void sm_script_sums_clear(struct sm_script_sums *sums);
