/* Decodes a recording's processor trace, adds stacks to its samples and synthesizes new ones. */
#pragma once

#include "perfdata/file.h"
#include "process/machine.h"
#include "pt/itrace.h"
#include "pt/options.h"

struct sm_trace;

/**
 * *@out is NULL if there is nothing to decode. Events that will be synthesized are added to @file now.
 * @machine already knows the whole recording. All arguments outlive the trace.
 */
struct sm_error *sm_trace_open(struct sm_perf_file *file, const struct sm_machine *machine,
			       const struct sm_trace_opts *opts, struct sm_warnings *warnings, struct sm_trace **out);

/**
 * The event that counts every instruction, or SM_NONE. A sample of it stands for `period` executions, and is emitted
 * some time after the first of them, whose time it has. @trace may be NULL.
 */
uint32_t sm_trace_exact_event(const struct sm_trace *trace);

/** Once it is finished: the exact counts were not asked for, and cover too little of the run to go with its samples. */
bool sm_trace_counts_mislead(const struct sm_trace *trace);

bool sm_trace_is_synthesized(const struct sm_trace *trace, uint32_t event);

/** Whether a sample of @event is one branch, from `ip` to `addr`. */
bool sm_trace_is_branch(const struct sm_trace *trace, uint32_t event);

/** What is being made of the trace, defaults included. */
const struct sm_itrace *sm_trace_letters(const struct sm_trace *trace);

/**
 * Takes each kernel record in time order. Emits what the trace synthesizes before its time, and then, if the record
 * is a sample (@sample is not NULL), that sample with its added stacks.
 */
struct sm_error *sm_trace_add_record(struct sm_trace *trace, const struct sm_perf_record *record,
				     const struct sm_perf_stamp *stamp, const struct sm_perf_sample *sample,
				     struct sm_trace_sink sink);

/** Emits the rest, and warns of gaps. */
struct sm_error *sm_trace_finish(struct sm_trace *trace, struct sm_trace_sink sink);

void sm_trace_free(struct sm_trace *trace);
SM_DEFINE_AUTO(sm_trace)
