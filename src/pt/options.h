/* What a trace is asked for, and where its samples go. */
#pragma once

#include "perfdata/record.h"

struct sm_trace_opts {
	const char *itrace; /* perf's letters; NULL for the default of the command */
	bool for_script;    /* samples are printed, not added up */
	bool by_branch;
	const char *recording; /* its path: a directory may hold kcore_dir */
	unsigned threads;
	bool by_time; /* only these times, both included, will be kept */
	uint64_t from_time, to_time;
};

struct sm_trace_sink {
	/** @sample and what it points to are valid during the call. */
	struct sm_error *(*emit)(void *context, const struct sm_perf_sample *sample);
	void *context;
};
