/* How to read an input. */
#pragma once

#include "model/filter.h"
#include "model/profile.h"

struct sm_symbolizer;

/** Zero means the default. Everything is borrowed. */
struct sm_load_opts {
	const char *symfs, *kallsyms, *build_id_dir;
	bool no_inline, no_demangle;
	enum sm_detail detail;
	const char *itrace; /* perf's letters */
	bool no_itrace;
	bool without_callers; /* a reader may keep only the sampled address, and what was inlined there */
	bool by_cpu;	      /* keep the CPU in each task */
	bool by_branch;	      /* fill the tree with source;target pairs of branch records, not with stacks */
	enum sm_data_rows data_rows;
	bool may_lack_data;    /* `data_rows` are wanted only if the input has memory samples */
	bool names_data;       /* in single samples */
	bool untimed_accesses; /* no interval or timeline is made of memory samples */
	size_t most_lines;     /* as for sm_lines_add() */
	bool by_argument;      /* a region's arguments are part of its name */
	bool timeline;	       /* keep several slices a block */
	bool exact_totals;     /* keep even a negligible remainder of what was counted and not sampled */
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
