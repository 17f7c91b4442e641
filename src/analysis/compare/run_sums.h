/* Adds up the cells of one row of a view run by run, and tests events and metrics for a change in those sums. */
#pragma once

#include "analysis/compare/column.h"
#include "analysis/compare/runs.h"
#include "analysis/coverage.h"
#include "analysis/view.h"

/** What one event counted and did not sample, by side. These are means per run, in the event's unit. */
struct sm_event_gap {
	double sampled[2], unsampled[2]; /* of the whole program */
	double row_missing[2];		 /* how much of `unsampled` may belong to the row that was gathered */
	double row_unsampled[2];	 /* how much that row holds itself; a sum over the runs, not a mean */
};

/** A run, and how many it stands for: of the runs that lack a row, one on each side stands for all. */
struct sm_run_sample {
	uint32_t run;
	enum sm_side side;
	double count;
};

struct sm_run_sums {
	const struct sm_runs *runs;
	struct sm_change_tester tester;
	struct sm_amount *amounts;		     /* by event, then run */
	struct sm_run_sample *present, *present_end; /* for the row in hand, in the runs' order */
	bool *is_present;			     /* by run */
	uint32_t first_runs[2];			     /* by side */
	double *values;				     /* by run: the column in hand */
	double *inputs;				     /* of a metric */
	struct sm_input_sums *input_sums;
	struct sm_coverage coverage;
	struct sm_event_gap *gaps; /* by event */
	bool is_complete;	   /* the row in hand is a thread or the whole program */
};

#define each_present(each, sums) \
	for (const struct sm_run_sample *each = (sums)->present; each < (sums)->present_end; each++)

/** @most_inputs is that of any metric to be tested. */
struct sm_error *sm_run_sums_init(struct sm_run_sums *sums, const struct sm_runs *runs, size_t most_inputs);

void sm_run_sums_gather(struct sm_run_sums *sums, const struct sm_view *view, const struct sm_span *leaves,
			size_t count);

struct sm_change sm_run_sums_test(struct sm_run_sums *sums, const struct sm_column *column, double level);

/** Tests `values`, which the caller has set and which involve no sampling. */
struct sm_change sm_run_sums_test_values(struct sm_run_sums *sums, bool is_exact, double level);

void sm_run_sums_clear(struct sm_run_sums *sums);
