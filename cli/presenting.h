/* The part of `report` that `run` shares: from files to a finished result. */
#pragma once

#include "brief.h"
#include "ops/report.h"
#include "reading.h"

struct cli_presenting {
	struct sm_report_job job;
	const char *output, *format;
	int color; /* auto, always, never */
	bool tui, is_verbose;
	bool is_untitled;     /* the header names the target, and no file */
	struct cli_held held; /* said after the report */
	unsigned lines_said;  /* on the screen already */
	cli_typed_options typed;
};

/** Appends, for a shell, the typed options that another look needs; unless it @records, only those for reading. */
void cli_spell_typed(const struct cli_presenting *presenting, bool records, struct sm_buf *out);

/** -o, --format, --top and the like: a table over struct cli_presenting. */
extern const struct cli_option cli_output_options[];

/** The groups for a struct cli_presenting at @at in a command's arguments, without the filters. */
#define CLI_PRESENTING_GROUPS(at)                                                                    \
	{ "Metrics", cli_metric_options, (at) + offsetof(struct cli_presenting, job.opts.metrics) }, \
		CLI_VIEW_GROUPS((at) + offsetof(struct cli_presenting, job.opts.view)),              \
		{ "Output", cli_output_options, (at) },                                              \
	{                                                                                            \
		"Reading", cli_load_options, (at) + offsetof(struct cli_presenting, job.load)        \
	}

/** Checks the options before any long work. *@is_machine_stdout: a machine format will go to standard output. */
struct sm_error *cli_present_check(const struct cli_presenting *presenting, bool *is_machine_stdout);

bool cli_shows_table(const struct cli_presenting *presenting);
bool cli_shows_first_screen(const struct cli_presenting *presenting);

/** Loads `job.inputs` and writes or browses the report. */
struct sm_error *cli_present(struct cli_presenting *presenting);
