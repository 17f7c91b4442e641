/* The part of `record` that `run` and `compare` share: its options, signals and messages. */
#pragma once

#include "brief.h"
#include "ops/record.h"
#include "workload.h"

struct cli_recording {
	struct sm_record_job job;
	bool quiet;
	bool is_silent; /* notes only go into `said` */
	/** Optional: keeps the notes of earlier runs, so that each is printed once. */
	struct sm_warnings *said;
	/** Optional: takes the notes, which are then not printed. */
	struct cli_held *held;
	unsigned *lines_said; /* optional */
};

/** -e, -F, -c, --call-graph and the like: a table over struct cli_recording. */
extern const struct cli_option cli_recording_options[];

/** Parses a number or "max" into a uint64_t. */
struct sm_error *cli_parse_frequency(void *field, const char *value);

/** Parses a flag of perf's that asks for something that every recording has. */
struct sm_error *cli_recorded_anyway(void *field, const char *value);

/** The groups for a struct cli_recording at @at in a command's arguments. Zero is its default. */
#define CLI_RECORDING_GROUPS(at)                                                                  \
	{ "Recording", cli_recording_options, (at) },                                             \
	{                                                                                         \
		"Target", cli_target_options, (at) + offsetof(struct cli_recording, job.workload) \
	}

/** Records, and prints notes such as fallbacks to standard error. A command that fails is no error. */
struct sm_error *cli_record_to_file(const struct cli_recording *recording, struct sm_workload_result *result);

/** For the report, so that a long recording is not lost to a mistyped folder. */
struct sm_error *cli_check_writable(const char *path);

/** Such a command finds nothing to do the second time. */
bool cli_is_build(const sm_names *operands);
