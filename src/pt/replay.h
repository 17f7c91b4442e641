/* Plays all buffers forward in time, giving each edge to the thread that ran it. */
#pragma once

#include "base/heap.h"
#include "process/machine.h"
#include "pt/flow.h"
#include "pt/gaps.h"
#include "pt/synth.h"

struct sm_pt_stream {
	struct sm_pt_flow *flow; /* NULL once it has ended */
	struct sm_pt_edges edges;
	struct sm_pt_source source;
	uint64_t time;			  /* of the last edge that was decoded */
	struct sm_pt_thread *next_thread; /* takes over when the trace reaches the kernel's switch */
	bool running;			  /* the thread has not been switched out */
	bool in_gap;
	bool at_switch; /* the trace reached the kernel's switch before its record came */
	bool waiting;	/* for a record that says whose edge the next one is */
};

struct sm_pt_replay {
	const struct sm_pt_container *container;
	const struct sm_machine *machine;
	struct sm_pt_code *code;
	struct sm_pt_synth *synth; /* NULL if no samples are made */
	struct sm_pt_gaps *gaps;
	size_t branches; /* the longest branch stack that will be asked for */

	struct sm_pt_threads threads;
	SM_VEC(struct sm_pt_stream) streams; /* one for each buffer */
	sm_heap heap;			     /* those with an edge to play, earliest first */
	uint64_t now;
	bool may_wait;
};

/** The arguments outlive @replay, and are as its fields describe. */
struct sm_error *sm_pt_replay_init(struct sm_pt_replay *replay, const struct sm_pt_container *container,
				   const struct sm_machine *machine, struct sm_pt_code *code, struct sm_pt_synth *synth,
				   struct sm_pt_gaps *gaps, size_t branches);

/** Plays every edge from before @time. */
struct sm_error *sm_pt_replay_until(struct sm_pt_replay *replay, uint64_t time, struct sm_trace_sink sink);

/** Notes what a record says about who runs where. Play up to its time first. */
struct sm_error *sm_pt_replay_note(struct sm_pt_replay *replay, const struct sm_perf_record *record,
				   const struct sm_perf_stamp *stamp, const struct sm_perf_sample *sample);

/** Plays the trace inside a sample by itself, for want of a clock to join it to others. */
struct sm_error *sm_pt_replay_sample(struct sm_pt_replay *replay, const struct sm_perf_record *record,
				     const struct sm_perf_stamp *stamp, struct sm_trace_sink sink);

struct sm_error *sm_pt_replay_rest(struct sm_pt_replay *replay, struct sm_trace_sink sink);

void sm_pt_replay_clear(struct sm_pt_replay *replay);
