/* Adds samples up into the profile's tree. Several sinks may fill one tree, each on its own thread. */
#pragma once

#include "stream/accesses.h"
#include "stream/branch_sums.h"
#include "stream/wait_paths.h"
#include "stream/worker.h"

struct sm_tree_sink_opts {
	const uint32_t *columns; /* the profile's event for each of the header's, or SM_NONE */
	uint32_t exact_event;	 /* a sample of it stands for `period` executions; SM_NONE if there is none */
	bool timeline;
	uint64_t duration; /* of the recording, if known, to spread waits over it no finer than need be */
	struct sm_access_columns access_columns;
	bool untimed_accesses; /* all go to the first slice, where they add up to far fewer cells */
};

struct sm_tree_sink {
	_Alignas(128) struct sm_stream *stream; /* so that two threads' sinks share no cache line */
	struct sm_tree_sink_opts opts;
	struct sm_worker *worker;
	SM_VEC(struct sm_cell) roots; /* the task and root node of each of the worker's owners */
	SM_VEC(sm_node_id) nodes;     /* of the latest stack: its root, then one for each frame */
	struct sm_cell latest;	      /* the node and task of the latest sample; SM_ROOT if it was filtered out */
	struct sm_wait_paths wait_paths;
	struct sm_accesses accesses;
	struct sm_branch_summer branches;
	struct sm_tally tally;
	uint64_t filtered_out;
	struct sm_cuts cuts;
};

struct sm_error *sm_tree_sink_init(struct sm_tree_sink *sink, struct sm_stream *stream, struct sm_tree_sink_opts opts);

/** An sm_sink's `take`. */
struct sm_error *sm_tree_sink_take(void *sink, const struct sm_perf_sample *sample, uint64_t time);

/** Takes a sample that another sink counts, only to know where the next deltas of its counter group start. */
struct sm_error *sm_tree_sink_seed(struct sm_tree_sink *sink, const struct sm_perf_sample *sample, uint64_t time);

/** Sets the node and task of *@root to those of the thread in @stamp, if the filter keeps it. */
struct sm_error *sm_tree_sink_root(struct sm_tree_sink *sink, const struct sm_perf_stamp *stamp, uint64_t time,
				   bool *is_kept, struct sm_cell *root);

/** Adds a wait of `cell.value` nanoseconds up to @end, as far as the filter's times reach. See sm_wait_path(). */
struct sm_error *sm_tree_sink_add_wait(struct sm_tree_sink *sink, struct sm_cell cell, enum sm_wait_cause cause,
				       uint64_t end);

/** Gives the profile all that @sinks added up, and warns of stacks that were cut. They take no more samples. */
struct sm_error *sm_tree_sinks_finish(struct sm_tree_sink *sinks, size_t count);

void sm_tree_sink_clear(struct sm_tree_sink *sink);
