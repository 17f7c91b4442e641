/* Comparing two sets of runs, with gates. Options, lists, lending and threads are as in analysis.h. */
#ifndef STACKMETER_DIFF_H
#define STACKMETER_DIFF_H

#include <stackmeter/analysis.h>

#ifdef __cplusplus
extern "C" {
#endif

struct sm_diff;

enum sm_diff_flag {
	SM_DIFF_FAIL_ON_INCONCLUSIVE = 1, /**< Also fail if the runs cannot show that a change is within its limit. */
};

struct sm_diff_opts {
	size_t size;
	const struct sm_analysis_opts *reading; /**< What the view needs is loaded unasked. */
	const struct sm_rows_opts *rows;	/**< Without SM_ROWS_SORT_BY_TOTAL, SM_ROWS_TREE and `percent_limit`. */
	const char *const *fail_on;		/**< The gates, such as "cycles>+5%" or "ipc<-5% in parse". */
	uint64_t flags;				/**< enum sm_diff_flag */
};

/** Of one event or metric. What is unknown is NaN. */
struct sm_diff_change {
	const char *name;
	double base_mean, new_mean; /**< Per run. */
	double change, low, high;   /**< New minus base, and its 95% interval. */
	double relative;	    /**< The change as a share of the base. */
	const char *verdict;	    /**< "higher", "lower" or "unclear". */
};

struct sm_diff_gate {
	const char *limit;
	const char *outcome; /**< "passed", "failed" or "inconclusive". */
	const char *reason;  /**< Why it is inconclusive, else NULL. */
	const struct sm_diff_change *change;
};

/** Each path is one run, in any format that sm_analysis_open() reads. A gate that fails is no error. */
SM_API struct sm_error *sm_diff_open(const char *const *base_paths, const char *const *new_paths,
				     const struct sm_diff_opts *opts, struct sm_diff **out);

/** Whether `stackmeter diff` would exit with 1. */
SM_API bool sm_diff_failed(const struct sm_diff *diff);

/** Each of these is NULL past the last. */
SM_API const struct sm_diff_gate *sm_diff_gate(const struct sm_diff *diff, size_t index);
SM_API const char *sm_diff_warning(const struct sm_diff *diff, size_t index);

/**
 * The names of a row from the root down, until the next call; NULL past the last row. Row 0 is the whole program and
 * has no names. The others follow by how much they changed.
 */
SM_API struct sm_error *sm_diff_frames(struct sm_diff *diff, size_t row, const char *const **frames);

/** A row's change in one @column, until the next call; NULL past the last row or column. Events precede metrics. */
SM_API struct sm_error *sm_diff_change(struct sm_diff *diff, size_t row, size_t column, bool total,
				       const struct sm_diff_change **out);

/** The change in elapsed nanoseconds, until the next call of this or of sm_diff_change(). */
SM_API const struct sm_diff_change *sm_diff_elapsed(struct sm_diff *diff);

/** Writes what `stackmeter diff --format` does. With a NULL @format, the extension of @path decides. */
SM_API struct sm_error *sm_diff_write(struct sm_diff *diff, const char *format, const char *path);

/** Accepts NULL. */
SM_API void sm_diff_free(struct sm_diff *diff);

#ifdef __cplusplus
}
#endif
#endif
