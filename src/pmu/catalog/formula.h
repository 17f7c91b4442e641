/* Turns a catalogue's metrics into programs over the counters that a profile or a machine has. */
#pragma once

#include "expr/program.h"
#include "pmu/catalog/load.h"

/** What an event's name stands for. */
struct sm_operand {
	uint32_t id;	  /* the binder's own, equal for the same counters; SM_NONE for `constant` */
	double constant;  /* a figure of the whole run, such as its duration */
	unsigned sources; /* how many PMUs are summed into it */
};

struct sm_binder {
	struct sm_catalog *catalog;
	bool sampling; /* prefer events that can sample on their own */
	/** @pmu is the metric's core type, or NULL. An event that cannot be had is SM_ERROR_NOT_FOUND. */
	struct sm_error *(*find)(void *context, const char *name, const char *pmu, struct sm_operand *operand);
	/** NaN if it is unknown. */
	double (*literal)(void *context, enum sm_literal literal);
	/** Metrics for a core type that is absent are passed over. */
	bool (*has_core_type)(void *context, const char *pmu);
	/** Optional: appends a line to the error for a missing event, on what there is instead. */
	void (*advise)(void *context, struct sm_buf *out);
	void *context;
	struct sm_warnings *warnings;
};

/** It lives as long as the catalogue. */
struct sm_formula {
	const struct sm_metric_def *def; /* the alternative that was taken */
	const char *name;		 /* with the request's modifiers, as in "ipc:u" */
	struct sm_program program;	 /* its `inputs` are operand ids */
	const char *const *input_names;
	bool whole_run; /* it uses a constant operand */
	bool ungrouped; /* the request asked to count its events apart */
	const struct sm_formula *threshold;
};
typedef SM_VEC(struct sm_formula) sm_formulas;

/** Tries @metric and its alternatives. @modifiers, such as "u" or "", go on each event. */
struct sm_error *sm_formula_bind(const struct sm_binder *binder, const struct sm_metric_def *metric,
				 const char *modifiers, struct sm_formula *out);

/**
 * Appends the user's @definitions, then the @selected metrics and groups; either may be NULL. A metric that lacks an
 * event is an error if it was named, and left out with a warning if others of its group remain.
 */
struct sm_error *sm_formulas_select(const struct sm_binder *binder, const sm_names *definitions,
				    const sm_names *selected, sm_formulas *list);
