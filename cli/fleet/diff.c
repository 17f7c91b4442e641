#include "comparing.h"
#include "selection.h"

struct arguments {
	struct cli_selection selection;
	struct cli_comparing comparing;
};

#define AT(field) offsetof(struct arguments, field)

static const struct cli_option options[] = {
	{ "base", 0, CLI_REPEATED, AT(selection.base), "CONDITION", "the recordings from before the change" },
	{ "new", 0, CLI_REPEATED, AT(selection.new), "CONDITION", "the recordings from after it" },
	{ 0 },
};

static struct sm_error *run(void *parsed, const sm_names *operands, int *status)
{
	struct arguments *arguments = parsed;
	struct sm_diff_job *diff = &arguments->comparing.job;
	SM_SCOPED(cli_fleet_side) base = { .wanted = CLI_FLEET_RUNS };
	SM_SCOPED(cli_fleet_side) new = { .wanted = CLI_FLEET_RUNS };

	if (!arguments->selection.base.count || !arguments->selection.new.count)
		return sm_error_new(SM_ERROR_USAGE, "select both sides, as in --base version=1.9 --new version=1.10");
	SM_TRY(cli_comparing_check(&arguments->comparing));

	enum sm_by by = diff->opts.comparison.view.by;
	if (by == SM_BY_LINE || by > SM_BY_THREAD)
		return sm_error_new(SM_ERROR_USAGE, "a dataset holds call paths, and has no rows by %s",
				    sm_by_name(by));
	SM_TRY(cli_fleet_add_up(&arguments->selection, operands, &base, &new, status));
	if (*status)
		return NULL;
	diff->titles[SM_BASE] = arguments->selection.base.items[0];
	diff->titles[SM_NEW] = arguments->selection.new.items[0];
	diff->inputs[SM_BASE] = base.paths;
	diff->inputs[SM_NEW] = new.paths;
	return cli_comparing_run(&arguments->comparing, status);
}

const struct cli_command cli_fleet_diff = {
	.name = "fleet diff",
	.summary = "Compare two selections from a dataset",
	.usage = "DATASET --base CONDITION --new CONDITION [OPTION...]",
	.description =
		"Compares as 'stackmeter diff' does, with hosts as the repeated runs; or recordings, where a side has "
		"only one host. Values are means per recording. A CONDITION is as for --where, and may be repeated.",
	.examples = "stackmeter fleet diff fleet --where service=web --base version=1.9 --new version=1.10\n"
		    "stackmeter fleet diff fleet --base 'date<2025-06-01' --new 'date>=2025-06-01' --fail-on 'ipc<-5%'",
	.groups = (const struct cli_group[]){ { "Selection", options, 0 },
					      { "Selection", cli_where_options, AT(selection) },
					      { "Comparison", cli_comparing_options, AT(comparing) },
					      { "Metrics", cli_metric_options,
						AT(comparing.job.opts.comparison.metrics) },
					      CLI_VIEW_GROUPS(AT(comparing.job.opts.comparison.view)),
					      { "Cluster", cli_cluster_options, AT(selection.cluster) },
					      { 0 } },
	.arguments_size = sizeof(struct arguments),
	.run = run,
};
