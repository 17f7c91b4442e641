/* The part of `diff` that other commands share: from two lists of files to a finished comparison. */
#pragma once

#include "ops/diff.h"
#include "reading.h"

struct cli_comparing {
	struct sm_diff_job job;
	const char *output, *format;
	int color; /* auto, always, never */
};

/** --fail-on, -o, --format and the like: a table over struct cli_comparing. */
extern const struct cli_option cli_comparing_options[];

/** The groups for a struct cli_comparing at @at in a command's arguments, without the inputs and the filters. */
#define CLI_COMPARING_GROUPS(at)                                                                                       \
	{ "Comparison", cli_comparing_options, (at) },                                                                 \
		{ "Metrics", cli_metric_options, (at) + offsetof(struct cli_comparing, job.opts.comparison.metrics) }, \
		CLI_VIEW_GROUPS((at) + offsetof(struct cli_comparing, job.opts.comparison.view)),                      \
	{                                                                                                              \
		"Reading", cli_load_options, (at) + offsetof(struct cli_comparing, job.load)                           \
	}

/** Checks the options before any long work, and fills in their defaults. */
struct sm_error *cli_comparing_check(struct cli_comparing *comparing);

/** Compares `job.inputs` and writes the result. Sets *@status to 1 if a gate failed, or counts as failed. */
struct sm_error *cli_comparing_run(struct cli_comparing *comparing, int *status);
