/* Records level 1, then only the branches of the top-down tree that matter, and diagnoses what it finds. */
#pragma once

#include "analysis/diagnosis/diagnosis.h"
#include "import/options.h"
#include "ops/record.h"

enum { SM_USUAL_DIAGNOSIS_RUNS = 7 };

/** Everything is borrowed. */
struct sm_diagnose_job {
	struct sm_record_job record; /* of the first run; the others differ in their events */
	struct sm_load_opts load;
	struct sm_view_opts patterns;
	unsigned most_runs;
	/** Records the job of one run, counted from 0, and sets *@path to the file. @purpose is a few words, or NULL.
	 */
	struct sm_error *(*run)(void *context, struct sm_record_job job, unsigned number, const char *purpose,
				const char **path, struct sm_workload_result *result);
	void *context;
};

/** A zeroed value is empty. */
struct sm_diagnosed {
	struct sm_diagnosis diagnosis;
	struct sm_profile *profile;
	int status; /* of the command's first run */
};

struct sm_error *sm_diagnose(const struct sm_diagnose_job *job, struct sm_diagnosed *out);

void sm_diagnosed_clear(struct sm_diagnosed *diagnosed);
