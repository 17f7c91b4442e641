/* A row's metrics, and how sure they are. docs/statistics.md gives the method. */
#pragma once

#include "analysis/metrics.h"
#include "analysis/view.h"
#include "pmu/catalog/topdown.h"

enum sm_trust {
	SM_TRUST_UNKNOWN, /* the input has no single samples to judge by */
	SM_TRUST_OK,
	SM_TRUST_FEW,
	SM_TRUST_SMEARED,
};

/** How many standard errors a 95% interval reaches. */
#define SM_NORMAL_95 1.96
/** Below this many samples of an input, a metric is SM_TRUST_FEW. */
#define SM_FEW_SAMPLES 10
/** Below this persistence, deltas are charged to the wrong rows. */
#define SM_SMEAR_PERSISTENCE 0.7

/** Before any display scale. What is unknown is NaN. */
struct sm_estimate {
	double value;
	double low, high; /* the 95% interval */
	enum sm_trust trust;
	double persistence; /* with leader sampling: near 1 if samples tend to stay in the row, 0 if they do not */
	bool is_partial;    /* it is SM_TRUST_FEW because too much that may belong to the row was never sampled */
};

/** Scratch space for estimates on one view. One per thread. */
struct sm_estimator;

struct sm_error *sm_estimator_new(const struct sm_view *view, const struct sm_metrics *metrics,
				  struct sm_estimator **out);

/** The value alone, which is cheap enough to sort by. */
double sm_estimate_value(struct sm_estimator *estimator, sm_row_id row, enum sm_scope scope, uint32_t metric);

/** The samples that the metric rests on: those of its scarcest input. UINT64_MAX where nothing was sampled. */
uint64_t sm_estimate_samples(struct sm_estimator *estimator, sm_row_id row, enum sm_scope scope, uint32_t metric);

/** Whether the metric's threshold flags the row: 1, 0, or NaN for no verdict. */
double sm_estimate_flagged(struct sm_estimator *estimator, sm_row_id row, enum sm_scope scope, uint32_t metric);

/** Costs a pass over the row's cells, which further metrics of the same row and scope share. */
struct sm_estimate sm_estimate(struct sm_estimator *estimator, sm_row_id row, enum sm_scope scope, uint32_t metric);

/**
 * For a metric between 0 and 1, of the row itself; the first event measures time. An event that had a counter and no
 * sample here counts as rare, and widens the interval by what it could be. So a small correction in a formula does not
 * make all of it unknown.
 */
struct sm_share sm_estimate_share(struct sm_estimator *estimator, sm_row_id row, uint32_t metric);

/** The standard error, in nanoseconds, of some stacks' @amount of an event of waiting. */
double sm_estimate_wait_error(struct sm_estimator *estimator, sm_row_id row, enum sm_scope scope, uint32_t event);

/** "ok", "few", "smeared", or NULL. */
const char *sm_trust_name(enum sm_trust trust);

void sm_estimator_free(struct sm_estimator *estimator);
SM_DEFINE_AUTO(sm_estimator)
