/* Nests the events of one self-profile and adds them up, by path and by label, as measureme's `summarize` does. */
#pragma once

#include "import/reader.h"
#include "import/selfprofile/file.h"

enum sm_mm_column {
	SM_MM_TOTAL, /* counts a recursive label at every level */
	SM_MM_INVOCATIONS,
	SM_MM_CACHE_HITS,
	SM_MM_CACHE_MISSES,
	SM_MM_BLOCKED,
	SM_MM_INCR_LOAD,
	SM_MM_INCR_HASHING,
	SM_MM_COLUMNS,
};

/** A label on one thread, below one chain of callers. Parents come first. */
struct sm_mm_path {
	uint32_t parent; /* SM_NONE for the root of a thread, which has no label */
	uint32_t label;
	uint32_t thread; /* in `threads` */
	uint64_t intervals;
	int64_t self; /* negative if its children overlap */
};

/** What one label adds up to, on the threads that are kept. */
struct sm_mm_row {
	int64_t columns[SM_MM_COLUMNS];
	int64_t artifact_bytes;
	bool has_interval, has_hit_count, has_artifact;
	uint32_t hit_thread; /* 1 + a thread that had a cache hit, or 0 */
};

struct sm_mm_interval {
	uint64_t start;
	int64_t self;
	uint32_t path, thread;
};

/** An interval on a thread's stack: those met next may lie inside it. */
struct sm_mm_open_interval {
	uint64_t start, end;
	uint64_t number; /* of intervals met before it */
	uint64_t path;	 /* its hash */
	uint32_t label, depth;
	enum sm_mm_kind kind;
};

/** An interval that has yet to be added to its path. All three paths are hashes. */
struct sm_mm_charge {
	uint64_t path, parent;
	uint64_t enclosing; /* the parent, unless that would be too deep */
	int64_t length;
	uint32_t label, index;
};

struct sm_mm_thread {
	uint32_t id, root;
	uint32_t name; /* a label, or SM_NONE */
	bool kept;
	uint64_t first, last; /* the span of its intervals; first > last if it has none */
	SM_VEC(struct sm_mm_open_interval) stack;
};

struct sm_mm_summary {
	const struct sm_filter *filter;
	bool lists_intervals;

	SM_VEC(struct sm_mm_thread) threads;
	SM_VEC(struct sm_mm_path) paths;
	SM_VEC(struct sm_mm_row) rows; /* by label */
	SM_VEC(uint32_t) warnings;     /* labels */
	SM_VEC(struct sm_mm_interval) listed;
	uint64_t intervals, filtered_out;
	bool too_deep;	 /* some intervals were nested deeper than SM_MM_MAX_DEPTH, and are shown at that depth */
	bool kinds_lost; /* the file has no strings, so the kinds of events are unknown and `columns` mean nothing */
	SM_VEC(struct sm_mm_charge) charges;
	struct sm_map threads_by_id, paths_by_hash;
};

#define SM_MM_MAX_DEPTH 65000

/** Adds up the threads that @filter keeps. If it @lists_intervals, `listed` gets each one. Clear it even if this fails.
 */
struct sm_error *sm_mm_summarise(struct sm_mm_file *file, const struct sm_filter *filter, bool lists_intervals,
				 struct sm_mm_summary *summary);

void sm_mm_summary_clear(struct sm_mm_summary *summary);
