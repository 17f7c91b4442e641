/* The part of `record` that `run` and `compare` share: from a command to a finished perf.data. */
#pragma once

#include "analysis/metrics.h"
#include "record/options.h"
#include "workload.h"

struct cli_recording {
	struct sm_record_opts record;
	struct cli_target target;
	bool quiet;
};

/** -e, -F, -c, --call-graph and the like: a table over struct cli_recording. */
extern const struct cli_option cli_recording_options[];

/** Parses a flag of perf's that asks for something that every recording has. */
struct sm_error *cli_recorded_anyway(void *field, const char *value);

/** The groups for a struct cli_recording at @at in a command's arguments. Zero is its default. */
#define CLI_RECORDING_GROUPS(at)                                                            \
	{ "Recording", cli_recording_options, (at) },                                       \
	{                                                                                   \
		"Target", cli_target_options, (at) + offsetof(struct cli_recording, target) \
	}

struct cli_record_job {
	const char *const *argv;	      /* the command; NULL or empty for none */
	const char *path;		      /* of the recording */
	const struct sm_metric_opts *metrics; /* what these need is recorded too; may be NULL */
	enum cli_workload_output output;
	bool is_temporary; /* the recording is read at once and removed: say nothing of it, and cache no binaries */
	bool is_reported;  /* a report follows, and will say what the recording lacks */
	bool is_silent;	   /* notes only go into `said` */
	/** Optional: keeps the notes of earlier runs, so that each is printed once. */
	struct sm_warnings *said;
};

/** Records, and prints notes such as fallbacks to standard error. A command that fails is no error. */
struct sm_error *cli_record_to_file(const struct cli_recording *recording, const struct cli_record_job *job,
				    struct cli_workload_result *result);
