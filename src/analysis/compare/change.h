/* Whether one number differs between two sets of runs. docs/comparing.md gives the method. */
#pragma once

#include "base/scope.h"

enum sm_side { SM_BASE, SM_NEW };
enum sm_verdict { SM_UNCLEAR, SM_HIGHER, SM_LOWER };

/** The runs of one side. */
struct sm_spread {
	unsigned runs;
	double mean;
	double variance; /* between single runs; 0 for one run */
};

/** What is unknown is NaN. */
struct sm_change {
	double mean[2];	  /* per run, by sm_side */
	double change;	  /* new minus base */
	double low, high; /* its 95% interval */
	double base_part; /* how much of that interval's variance is the base's, from 0 to 1 */
	double deviation; /* between single runs */
	double level;	  /* the chance of a false verdict that this test was allowed */
	enum sm_verdict verdict;
	bool is_exact;
	bool is_partial; /* it has no verdict, as it may lie in what was counted and not sampled */
};

/** As a share of the base; NaN if a side is 0. @amount is the change or an end of its interval. */
double sm_change_relative(const struct sm_change *change, double amount);

struct sm_relative_interval {
	double low, high;
};

/**
 * The 95% interval of the change as a share of the base, or NaN. Unless the value @is_signed, `low` is at least -1, and
 * `high` is infinite if the base may be 0.
 */
struct sm_relative_interval sm_change_relative_interval(const struct sm_change *change, bool is_signed);

/** A cache of quantiles, which are slow to find. A zeroed one is empty. */
struct sm_change_tester {
	double quantiles[128];
};

/** Needs two runs on each side. The variance counts as @least_variance at least. */
struct sm_change sm_change_test(struct sm_change_tester *tester, const struct sm_spread sides[2], double least_variance,
				double level);

/** For a side of one run: no verdict, and an interval for a change of @sampling_variance, which may be NaN. */
struct sm_change sm_change_untested(double base, double new, double sampling_variance);

struct sm_change sm_change_exact(double base, double new);

#define SM_MOST_RUNS_NEEDED 1000

/** How many runs a side would show a change of this size four times in five; 0 if unknown, or over that limit. */
unsigned sm_change_runs_needed(const struct sm_change *change);

/** "unclear", "higher" or "lower". */
const char *sm_verdict_name(enum sm_verdict verdict);
