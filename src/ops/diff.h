/* From two sets of runs to a comparison, and the outcome of its gates. */
#pragma once

#include "export/diff/compared.h"
#include "ops/inputs.h"

/** Zero means the default. Everything is borrowed. */
struct sm_diff_job {
	sm_names inputs[2];	 /* by sm_side: a file or directory for each run */
	const char *titles[2];	 /* what to call the sides; their inputs by default */
	bool inputs_are_unnamed; /* the user did not choose their paths, so messages say "run 2 of 'TITLE'" */
	sm_names gates;
	bool fails_on_inconclusive;
	struct sm_load_opts load;
	struct sm_compared_opts opts; /* unless a view is chosen, self-profiles go by function */
};

/** Checks the gates' spelling, before any long work. */
struct sm_error *sm_diff_check(const struct sm_diff_job *job);

/** Opens @path for the result, unless it is one of the inputs. */
struct sm_error *sm_diff_open_output(const struct sm_diff_job *job, const char *path, struct sm_output **out);

/** Loads the inputs, compares them and applies the gates. @job outlives the result. */
struct sm_error *sm_diff_run(const struct sm_diff_job *job, struct sm_compared **out);

static inline bool sm_diff_fails(const struct sm_diff_job *job, const struct sm_gate *gate)
{
	return gate->outcome == SM_GATE_FAILED || (gate->outcome == SM_GATE_INCONCLUSIVE && job->fails_on_inconclusive);
}

void sm_compared_free(struct sm_compared *diff);
SM_DEFINE_AUTO(sm_compared)
