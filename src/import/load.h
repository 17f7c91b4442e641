/* Turns files of any known format into one profile, or into single samples. */
#pragma once

#include "model/profile.h"
#include "model/sample.h"

struct sm_symbolizer;

enum sm_detail {
	SM_DETAIL_FUNCTION,
	SM_DETAIL_LINE,	   /* frames also have a file and line */
	SM_DETAIL_ADDRESS, /* and the sampled one its offset */
};

struct sm_id_range {
	int32_t first, last;
};
typedef SM_VEC(struct sm_id_range) sm_id_ranges;

/** Which samples to keep. An empty list keeps all. */
struct sm_filter {
	sm_id_ranges pids, tids, cpus;
	sm_names thread_names;
	bool by_time;
	uint64_t from_time, to_time; /* nanoseconds on the recording's clock, both included */
};

/** Zero means the default. Everything is borrowed. */
struct sm_load_opts {
	const char *symfs, *kallsyms, *build_id_dir;
	bool no_inline, no_demangle;
	enum sm_detail detail;
	const char *itrace; /* perf's letters */
	bool no_itrace;
	bool by_cpu;	   /* keep the CPU in each task */
	bool by_branch;	   /* fill the tree with source;target pairs of branch records, not with stacks */
	bool by_argument;  /* a region's arguments are part of its name */
	bool timeline;	   /* keep SM_FINE_SLICES slices a block */
	bool exact_totals; /* keep even a negligible remainder of what was counted and not sampled */
	struct sm_filter filter;
	sm_names columns; /* names for the value columns of folded input, across the files in order */
	unsigned threads; /* 0: one for each CPU */
	/** Called now and then, from one thread at a time. @fraction is negative when the size is unknown. */
	void (*progress)(void *context, const char *name, double fraction);
	void *progress_context;
	/** Optional: called for each perf.data once its frames are in @profile, while its binaries are still at hand.
	 */
	struct sm_error *(*visit_symbolizer)(void *context, struct sm_symbolizer *symbolizer,
					     const struct sm_profile *profile);
	void *symbolizer_context;
};

/** Several files add up, events being matched by name. The tree is sealed. */
struct sm_error *sm_load(const char *const *paths, size_t count, const struct sm_load_opts *opts,
			 struct sm_profile **out);

/** Visits the samples of one file, in time order where the format needs sorting. */
struct sm_error *sm_walk(const char *path, const struct sm_load_opts *opts, struct sm_sample_visitor visitor,
			 struct sm_warnings *warnings);
