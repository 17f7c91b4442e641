/*
 * Loading a profile, and reading its rows and metrics.
 *
 * Options start with their own size, zero means the default, and nothing in them is needed after the call. A list of
 * strings ends with NULL and may be NULL. Structs that the library lends may grow at the end, and last as long as the
 * object they came from. One thread at a time may use an analysis and its rows.
 */
#ifndef STACKMETER_ANALYSIS_H
#define STACKMETER_ANALYSIS_H

#include <stackmeter/error.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** One or more files, read and symbolized. */
struct sm_analysis;

enum sm_analysis_flag {
	SM_ANALYSIS_LINES = 1,	  /**< Find source lines, for rows by line. */
	SM_ANALYSIS_CPUS = 2,	  /**< Keep CPUs apart, for rows by CPU. */
	SM_ANALYSIS_BRANCHES = 4, /**< Read branch records in place of stacks, for rows by branch. */
	SM_ANALYSIS_NO_INLINE = 8,
	SM_ANALYSIS_NO_ITRACE = 16,
	SM_ANALYSIS_NO_DEMANGLE = 32,
	SM_ANALYSIS_BY_ARGUMENT = 64, /**< Self-profiles: tell regions apart by their arguments too. */
};

/** How to read files, and which of their samples to keep. */
struct sm_analysis_opts {
	size_t size;
	const char *symfs, *kallsyms, *build_id_dir;
	const char *itrace;	     /**< perf's letters. */
	const char *const *columns;  /**< Names for the value columns of folded input. */
	uint32_t flags;		     /**< enum sm_analysis_flag */
	uint32_t threads;	     /**< 0: one for each CPU. */
	const char *pid, *tid, *cpu; /**< Keep only these, such as "1,4-7". */
	const char *const *comms;    /**< Keep only threads with these names. */
	const char *time;   /**< Keep only "START,STOP", in seconds on the recording's clock. Either may be left out. */
	const char *memory; /**< "data", "cacheline" or "level": read memory samples for rows by that. */
	const char *const *touching; /**< Keep only memory samples of this data, cache line or level. */
};

struct sm_analysis_event {
	const char *name, *unit;
	uint64_t samples, total;
	double scale;	   /**< Corrects for multiplexing; else 1. Metrics include it and counts do not. */
	uint32_t decimals; /**< Counts are 10^decimals times the real values. Only folded input can have any. */
};

/** Reads any format that `stackmeter report` reads. Several @paths add up. @opts may be NULL. */
SM_API struct sm_error *sm_analysis_open(const char *const *paths, const struct sm_analysis_opts *opts,
					 struct sm_analysis **out);

/** NULL past the last. */
SM_API const struct sm_analysis_event *sm_analysis_event(const struct sm_analysis *analysis, size_t index);

/** What the user should know, such as lost samples; NULL past the last. Making rows can add more. */
SM_API const char *sm_analysis_warning(const struct sm_analysis *analysis, size_t index);

/** The recorded machine and the events' details, as the JSON that docs/pprof.md describes. */
SM_API const char *sm_analysis_description(const struct sm_analysis *analysis);

/** Accepts NULL. Free its rows first. */
SM_API void sm_analysis_free(struct sm_analysis *analysis);

/** The rows of one report. Row 0 stands for everything that passed the filters; the rest follow in order. */
struct sm_rows;

enum sm_rows_flag {
	SM_ROWS_BOTTOM_UP = 1,
	SM_ROWS_MERGE_THREADS = 2,
	SM_ROWS_SORT_BY_TOTAL = 4,
	SM_ROWS_FOLD_KERNEL = 8,   /**< Charge kernel frames to their user caller. */
	SM_ROWS_TREE = 16,	   /**< Order by totals, and draw a table as the call tree. */
	SM_ROWS_COLOR = 32,	   /**< Colour a table. */
	SM_ROWS_SOURCE = 64,	   /**< Put the hot functions' source and instructions into a page. */
	SM_ROWS_NO_CHILDREN = 128, /**< By function, line or module: only sampled rows, written with no totals. */
};

/** Named after the options of `stackmeter report`. */
struct sm_rows_opts {
	size_t size;
	const char *by;			 /**< "path", "function", "line", "module", "thread", "cpu" or "branch". */
	const char *const *formulas;	 /**< NAME=FORMULA */
	const char *const *metrics;	 /**< Known metrics or groups. With no formulas either: those that fit. */
	const char *const *metric_paths; /**< Vendor files or directories. */
	const char *const *focus, *const *ignore;
	const char *sort;
	uint32_t top;		 /**< 0: all. */
	uint32_t flags;		 /**< enum sm_rows_flag */
	const char *callers;	 /**< Show who calls the functions that match this pattern. */
	const char *const *show; /**< The events to write; all by default. */
	double percent_limit;	 /**< In a table, hide rows below this share. */
	const char *const *hide; /**< Remove the functions that match a pattern, and charge their callers. */
	const char *const *only; /**< Likewise for those that match none. */
};

struct sm_rows_metric {
	const char *name, *expr, *description;
	const char *unit; /**< For display, after multiplying by `scale`. */
	double scale;
};

/** One event, by row. */
struct sm_rows_counts {
	const uint64_t *values, *samples;
};

/** One metric, by row. What is unknown is NaN or NULL. */
struct sm_rows_estimates {
	const double *values;
	const double *low, *high; /**< The 95% interval. */
	const char *const *trust; /**< "ok", "few" or "smeared". */
};

/** @opts may be NULL. */
SM_API struct sm_error *sm_rows_new(struct sm_analysis *analysis, const struct sm_rows_opts *opts,
				    struct sm_rows **out);

/** Includes row 0. */
SM_API size_t sm_rows_count(const struct sm_rows *rows);

/** The names of a row from the root down, ending with NULL. The list lasts until the next call, the names longer. */
SM_API struct sm_error *sm_rows_frames(struct sm_rows *rows, size_t row, const char *const **frames);

/** NULL past the last. */
SM_API const struct sm_rows_metric *sm_rows_metric(const struct sm_rows *rows, size_t index);

/** Whether `show` picked an event of the analysis. */
SM_API bool sm_rows_shows(const struct sm_rows *rows, size_t event);

/** A @total includes callees, and counts a recursive function once. */
SM_API struct sm_error *sm_rows_counts(struct sm_rows *rows, size_t event, bool total,
				       const struct sm_rows_counts **out);
SM_API struct sm_error *sm_rows_estimates(struct sm_rows *rows, size_t metric, bool total,
					  const struct sm_rows_estimates **out);

/** Writes a report as `--format` does. With a NULL @format, the extension of @path decides. */
SM_API struct sm_error *sm_rows_write(struct sm_rows *rows, const char *format, const char *path);

/** Accepts NULL. */
SM_API void sm_rows_free(struct sm_rows *rows);

/** The call tree before any view merges frames by name, for those who store it. */
struct sm_analysis_tree {
	size_t frame_count;
	const char *const *names, *const *modules; /**< By frame. */
	/** By frame: 1 thread name, 2 kernel, 4 inlined, 8 JIT, 16 no symbol, 32 cut off, 64 counted and not sampled.
	 */
	const uint8_t *flags;

	size_t node_count;
	const uint32_t *parents, *frames; /**< By node. Node 0 has neither; a parent precedes its children. */

	/** Leader sampling: how often a sample of a group came in one node right after one in another. */
	size_t move_count;
	const uint32_t *move_nodes, *move_sources, *move_groups;
	const uint64_t *move_counts;
};

SM_API struct sm_error *sm_analysis_tree(struct sm_analysis *analysis, const struct sm_analysis_tree **out);

/** Fills two arrays of `node_count` numbers with what stacks that end in each node weighed. */
SM_API struct sm_error *sm_analysis_weigh(const struct sm_analysis *analysis, size_t event, uint64_t *values,
					  uint64_t *samples);

#ifdef __cplusplus
}
#endif
#endif
