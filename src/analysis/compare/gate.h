/* A limit on how much an event or metric may change, as in "cycles>+5%" or "ipc<-5% in parse". */
#pragma once

#include "analysis/compare/comparison.h"

/** How the warning about an inconclusive gate begins. */
#define SM_GATE_WARNING "--fail-on "

enum sm_gate_outcome { SM_GATE_PASSED, SM_GATE_FAILED, SM_GATE_INCONCLUSIVE };

struct sm_gate {
	const char *text;
	const char *name;
	const char *function; /* NULL for the whole program */
	enum sm_verdict direction;
	double threshold; /* a share of the base if `is_relative` */
	bool is_relative;

	/* Set by sm_gate_check(). */
	uint32_t column; /* for sm_comparison_column() */
	struct sm_change change;
	enum sm_gate_outcome outcome;
	const char *reason, *remedy; /* clauses for the user if it is inconclusive, else NULL */
};

/** @text is borrowed, and its parts are copied to @arena. */
struct sm_error *sm_gate_parse(const char *text, struct sm_arena *arena, struct sm_gate *gate);

/**
 * A gate fails if the verdict is its direction and the change is past its threshold, and passes if the change's whole
 * 95% interval is within the threshold. Any other is inconclusive, with a warning. A function counts its callees.
 */
struct sm_error *sm_gate_check(struct sm_gate *gate, struct sm_comparison *comparison, const struct sm_view_opts *view);

/** "passed", "failed" or "inconclusive". */
const char *sm_gate_outcome_name(enum sm_gate_outcome outcome);
