/* The metrics to show, bound to the events of one profile. */
#pragma once

#include "analysis/matcher.h"
#include "expr/program.h"
#include "pmu/catalog/catalog.h"

/** One event name in a formula. It stands for the sum of its events: several on a hybrid CPU, else one. */
struct sm_metric_input {
	const char *name; /* as the formula has it, without escapes */
	const uint32_t *events;
	size_t event_count;
};

struct sm_metric {
	const char *name;	 /* unique: "tma_retiring.cpu_atom" if several core types have the metric */
	const char *base_name;	 /* without core type or modifiers */
	const char *pmu;	 /* its core type, or NULL */
	const char *expr;	 /* as it was defined */
	const char *description; /* "" if none */
	double scale;		 /* for display only, as is the unit */
	const char *unit;	 /* "" if none */
	enum sm_better better;
	const struct sm_metric_input *inputs; /* through other metrics too, and without pruned branches */
	size_t input_count;
	/** If the formula is a constant times one input over another: their places in `inputs`. Else SM_NONE. */
	uint32_t numerator, denominator;
	bool whole_run_only; /* it needs wall time or the like, which no call path has */
	/** NULL, or a formula with its own inputs: non-zero flags the metric, and NaN gives no verdict. */
	const struct sm_metric *threshold;
	const char *verdict; /* what being flagged means, in a few words */
	const struct sm_program *program;
};

/** Everything is borrowed. With no definitions and no selection: the known metrics that the events allow. */
struct sm_metric_opts {
	sm_names definitions; /* NAME=FORMULA */
	sm_names selected;    /* metrics or groups */
	sm_names paths;	      /* vendor files or directories */
	bool no_defaults;     /* with no `definitions` or `selected`, there are no metrics */
};

struct sm_metrics {
	SM_VEC(struct sm_metric) list;
	struct sm_catalog *catalog; /* owns the texts and programs */
};

/** A metric that was asked for and lacks an event is an error. May add to the profile's warnings. */
struct sm_error *sm_metrics_bind(struct sm_profile *profile, const struct sm_metric_opts *opts,
				 struct sm_metrics **out);

/** The metric called @name, or SM_NONE. */
uint32_t sm_metrics_find(const struct sm_metrics *metrics, const char *name);

void sm_metrics_free(struct sm_metrics *metrics);
SM_DEFINE_AUTO(sm_metrics)

/** The value for one number per input; NaN if any of them is. Fast, and thread-safe. */
static inline double sm_metric_evaluate(const struct sm_metric *metric, const double *inputs)
{
	return sm_program_run_strictly(metric->program, inputs);
}
