/* Why each hot function is slow. docs/diagnose.md gives the rules. */
#pragma once

#include "analysis/diagnosis/activity.h"
#include "analysis/metrics.h"
#include "pmu/catalog/topdown.h"

enum { SM_TOPDOWN_DEPTH = 3 };

/** One activity of one function. Its texts last as long as the diagnosis. */
struct sm_suspect {
	const char *function; /* NULL for all those that are too small on their own */
	enum sm_activity activity;
	enum sm_wait_cause cause;
	bool is_contended;
	bool is_inferred; /* from the kernel's total time, or from the usual cost of an event */
	struct sm_share time;
	sm_names frames; /* its thread's name, its usual callers, and itself */
	const char *via; /* what it usually called, or NULL */
	const char *file, *data;
	uint32_t line;
	double data_share; /* of its memory samples' latency */

	struct sm_share shares[SM_TMA_COUNT]; /* of its slots or its cycles */
	enum sm_topdown path[SM_TOPDOWN_DEPTH];
	size_t depth;
	const char *core_type; /* on a hybrid CPU, the name of the event of cycles that the first run had most of */

	struct sm_share stake; /* of all the time; 0 unless it is a finding */
};

struct sm_diagnosis {
	struct sm_view_opts patterns;	    /* only `focus`, `ignore`, `hide` and `only` count */
	struct sm_profile *profile;	    /* of the first run, which is borrowed */
	uint32_t event;			    /* that measures its time on a CPU, or SM_NONE */
	SM_VEC(struct sm_suspect) suspects; /* the findings, largest first, and then the hot code that has none */
	size_t finding_count;
	unsigned runs;
	bool has_counters, is_too_short;
	struct sm_warnings warnings;
	struct sm_arena arena;
};

/** Fills @diagnosis, of which only `patterns` may be set. The recorder took @recorder_ns of CPU time, which the program
 * may have waited for. */
struct sm_error *sm_diagnosis_begin(struct sm_diagnosis *diagnosis, struct sm_profile *profile, double recorder_ns);

/** Adds the shares and the data that a run has, and ranks the suspects anew. */
struct sm_error *sm_diagnosis_measure(struct sm_diagnosis *diagnosis, struct sm_profile *profile);

/** The time at stake in the suspects whose bottleneck is known down to @node, and no further. */
double sm_diagnosis_open_stake(const struct sm_diagnosis *diagnosis, enum sm_topdown node);

/** Metrics that stand in for level 1 on a CPU without it, and then NULL. */
extern const char *const sm_rough_metrics[];

void sm_diagnosis_clear(struct sm_diagnosis *diagnosis);
