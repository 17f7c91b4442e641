/* Two sets of runs as the rows of one view, with the change of every event and metric in each. Not thread-safe. */
#pragma once

#include "analysis/compare/run_sums.h"

/** Everything is borrowed. */
struct sm_comparison_opts {
	struct sm_view_opts view;
	struct sm_metric_opts metrics;
	sm_names show;	/* events; all by default */
	unsigned parts; /* how many comparisons share the allowance for false verdicts; 0 means 1 */
};

/** The kinds of test, each of which has its part of the allowance for false verdicts. */
enum sm_test_part { SM_PART_PROGRAM, SM_PART_SELF, SM_PART_TOTAL };

/** Elapsed time is a column of the whole program alone, and so is not among `columns`. */
#define SM_ELAPSED_COLUMN (SM_NONE - 1)
#define SM_ELAPSED_NAME "duration_time"

struct sm_comparison {
	struct sm_runs *runs;
	struct sm_view *view; /* has every row of either side; its amounts are sums over all runs */
	struct sm_metrics *metrics;
	SM_VEC(struct sm_column) columns; /* events first */
	size_t event_columns;
	bool has_elapsed; /* every run knows it */

	struct sm_run_sums sums;
	double column_level; /* the chance of a false verdict that one column is allowed */
	double *total_sizes; /* by event: the sum over the rows whose totals are tests of their own */
	struct sm_change *changes;
	bool has_last; /* `sums` and `changes` are those of: */
	struct sm_span last_leaves;
	enum sm_test_part last_part;
};

/** @runs is finished, and outlives the comparison. Warnings go to its profile. */
struct sm_error *sm_comparison_new(struct sm_runs *runs, const struct sm_comparison_opts *opts,
				   struct sm_comparison **out);

/**
 * One change for each column, lent until the next call. Row SM_ALL with SM_TOTAL is the whole program. Costs a pass
 * over the row's cells, unless the last call had the same ones.
 */
const struct sm_change *sm_comparison_row(struct sm_comparison *comparison, sm_row_id row, enum sm_scope scope);

/** Another view of the runs, with threads matched as in the comparison's own. */
struct sm_error *sm_comparison_view(struct sm_runs *runs, const struct sm_view_opts *opts, struct sm_view **out);

enum sm_presence { SM_IN_BOTH, SM_ONLY_NEW, SM_ONLY_BASE };

/** Which sides have samples in the row of the last sm_comparison_row(). */
enum sm_presence sm_comparison_presence(const struct sm_comparison *comparison);

/** The change of a row that the user named beforehand. Being no pick among many, it is tested like the program. */
struct sm_change sm_comparison_chosen(struct sm_comparison *comparison, const struct sm_view *view, sm_row_id row,
				      uint32_t column);

/** @column may be SM_ELAPSED_COLUMN. */
const struct sm_column *sm_comparison_column(const struct sm_comparison *comparison, uint32_t column);

/** NaN unless the comparison `has_elapsed`. */
struct sm_change sm_comparison_elapsed(struct sm_comparison *comparison);

/** The change in one column of the profiles' `extra`, or of their `artifacts`. A missing row counts 0. */
struct sm_change sm_comparison_extra(struct sm_comparison *comparison, const char *row, size_t column);
struct sm_change sm_comparison_artifact(struct sm_comparison *comparison, const char *name);

/** The column that a user means by @name, or an error that suggests some. */
struct sm_error *sm_comparison_find(const struct sm_comparison *comparison, const char *name, uint32_t *column);

void sm_comparison_free(struct sm_comparison *comparison);
SM_DEFINE_AUTO(sm_comparison)
