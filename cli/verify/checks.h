/* Checks the recorder and the counters on this machine, against workloads whose behaviour is known. */
#pragma once

#include "base/arena.h"
#include "pmu/pmus.h"

enum verify_outcome { VERIFY_PASSED, VERIFY_FAILED, VERIFY_SKIPPED };

struct verify_result {
	const char *name, *title;
	enum verify_outcome outcome;
	const char *detail; /* what was measured, or why nothing was */
};

struct verify_results {
	SM_VEC(struct verify_result) list;
	struct sm_arena arena;
};

/** A check that fails is a result, and no error. */
struct sm_error *verify_all(const struct sm_pmus *pmus, struct verify_results *results);

void verify_results_clear(struct verify_results *results);
