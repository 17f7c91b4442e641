/* The part of `diff` that other commands share: from two lists of files to a finished comparison. */
#pragma once

#include "export/diff/diff.h"
#include "reading.h"

/** Call cli_comparing_init() on it first, and sm_filter_clear() on `load.filter` last. */
struct cli_comparing {
	struct sm_load_opts load;
	struct sm_diff_opts diff;
	const char *output, *format;
	int color; /* auto, always, never */
	bool fails_on_inconclusive;
	bool is_checked;
};

/** --fail-on, -o, --format and the like: a table over struct cli_comparing. */
extern const struct cli_option cli_comparing_options[];

/** The groups for a struct cli_comparing at @at in a command's arguments, without the inputs and the filters. */
#define CLI_COMPARING_GROUPS(at)                                                                                   \
	{ "Comparison", cli_comparing_options, (at) },                                                             \
		{ "Metrics", cli_metric_options, (at) + offsetof(struct cli_comparing, diff.comparison.metrics) }, \
		{ "View", cli_view_options, (at) + offsetof(struct cli_comparing, diff.comparison.view) },         \
	{                                                                                                          \
		"Reading", cli_load_options, (at) + offsetof(struct cli_comparing, load)                           \
	}

void cli_comparing_init(struct cli_comparing *comparing);

/** Checks the options before any long work, and fills in their defaults. */
struct sm_error *cli_comparing_check(struct cli_comparing *comparing);

/** Compares `diff.inputs` and writes the result. Sets *@status to 1 if a gate failed, or counts as failed. */
struct sm_error *cli_comparing_run(struct cli_comparing *comparing, int *status);
