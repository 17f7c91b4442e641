/* Makes samples out of edges: branches, instructions at a period, or a count of every instruction. */
#pragma once

#include "pt/code.h"
#include "pt/itrace.h"
#include "pt/options.h"
#include "pt/stacks.h"
#include "pt/thread.h"

/** Where edges come from. */
struct sm_pt_source {
	struct sm_pt_thread *thread;
	int32_t cpu;
	struct sm_pt_place place;
};

/** A run of instructions under one stack, and how often it ran. */
struct sm_pt_counted_run {
	struct sm_perf_stamp stamp;
	uint64_t repeats;
	size_t at; /* in `words`: the callers, then the instructions */
	uint32_t callers, instructions;
};

/** Adds up equal runs over a slice of time, so that far fewer samples than instructions are emitted. */
struct sm_pt_census {
	uint64_t slice_ns;		/* a power of two */
	uint64_t from_time, until_time; /* of what it holds; the latter is excluded */
	uint64_t cuts[2];		/* more times that no slice spans */
	struct sm_map index;
	SM_VEC(struct sm_pt_counted_run) runs;
	sm_pt_addresses words;
};

struct sm_pt_synth {
	const struct sm_itrace *itrace;
	struct sm_pt_code *code;
	uint32_t instruction_event, branch_event; /* SM_NONE if not wanted */
	bool is_exact;				  /* instructions go through the census */
	uint32_t branch_kinds;			  /* a bit for each that is wanted */
	uint64_t period, skip;
	bool period_is_time;
	struct sm_perf_sample instruction, branch; /* reused, as they are large */
	sm_pt_addresses addresses;
	struct sm_pt_census census;
	struct sm_pt_stacks stacks;
};

/** Adds the events that @itrace asks for to @file. @synth is zeroed, and the arguments outlive it. */
struct sm_error *sm_pt_synth_init(struct sm_pt_synth *synth, const struct sm_itrace *itrace,
				  const struct sm_trace_opts *opts, const struct sm_pt_container *container,
				  struct sm_pt_code *code, struct sm_perf_file *file);

/** Call it before the thread's history takes @edge. */
struct sm_error *sm_pt_synth_edge(struct sm_pt_synth *synth, struct sm_pt_source *source, const struct sm_pt_edge *edge,
				  struct sm_trace_sink sink);

/** Emits what the census holds. */
struct sm_error *sm_pt_synth_flush(struct sm_pt_synth *synth, struct sm_trace_sink sink);

void sm_pt_synth_clear(struct sm_pt_synth *synth);
