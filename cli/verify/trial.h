/* Runs one of the built-in workloads under the recorder, or under the counters of `stat`. */
#pragma once

#include "analysis/view.h"
#include "recording.h"

/** The value of a variable in each workload's environment, which no recording may hold. */
#define VERIFY_SECRET "a-secret-of-stackmeter-doctor"

/** What the recorder made of a workload. A zeroed value is empty. */
struct verify_trial {
	struct sm_profile *profile;
	struct sm_view *functions;
	struct sm_workload_result result;
	struct sm_warnings notes; /* the recorder's */
	bool holds_secret;
};

/** @events are in perf's syntax, or NULL for the defaults. @metrics may be NULL. */
struct sm_error *verify_record(const char *workload, const char *events, struct sm_record_opts opts,
			       const struct sm_metric_opts *metrics, struct verify_trial *trial);

/** What @event, on all core types, weighs in @function and its callees; or in the whole program, for NULL. */
struct sm_amount verify_amount(const struct verify_trial *trial, const char *event, const char *function);

void verify_trial_clear(struct verify_trial *trial);

/** Counts @event, on all core types. NaN if it never ran. */
struct sm_error *verify_count(const char *workload, const char *event, double *count);
