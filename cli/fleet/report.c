#include "presenting.h"
#include "selection.h"

enum { BY_GROUP = 4 };
static const char *const view_names[] = { "path", "function", "module", "thread", "group", NULL };
/* By group, each stack's thread is named after its group. */
static const enum sm_by views[] = { SM_BY_PATH, SM_BY_FUNCTION, SM_BY_MODULE, SM_BY_THREAD, SM_BY_THREAD };

struct arguments {
	struct cli_selection selection;
	struct cli_presenting presenting;
	int view;
};

#define AT(field) offsetof(struct arguments, field)

static const struct cli_option options[] = {
	{ "group-by", 0, CLI_LIST, AT(selection.group_by), "KEY,...",
	  "keep recordings apart by these labels, such as host, cpu_model, kernel, date or your own" },
	{ "by", 0, CLI_CHOICE, AT(view), "VIEW", "what a row is", view_names },
	{ 0 },
};

static struct sm_error *run(void *parsed, const sm_names *operands, int *status)
{
	struct arguments *arguments = parsed;
	struct sm_report_opts *report = &arguments->presenting.job.opts;
	SM_SCOPED(cli_fleet_side) sums = { .wanted = 1 };
	bool is_machine_stdout;

	if (arguments->view == BY_GROUP && !arguments->selection.group_by.count)
		return sm_error_new(SM_ERROR_USAGE, "--by group needs --group-by");
	arguments->selection.by = view_names[arguments->view];
	report->view.by = views[arguments->view];
	report->view.by_is_chosen = true; /* a first screen is about one run */
	SM_TRY(cli_present_check(&arguments->presenting, &is_machine_stdout));
	SM_TRY(cli_fleet_add_up(&arguments->selection, operands, &sums, NULL, status));
	if (*status)
		return NULL;
	report->title = report->title ?: operands->items[0];
	arguments->presenting.job.inputs = sums.paths;
	return cli_present(&arguments->presenting);
}

const struct cli_command cli_fleet_report = {
	.name = "fleet report",
	.summary = "Metrics per call path across the recordings of a dataset",
	.usage = "DATASET [OPTION...]",
	.description =
		"Adds up the selected recordings on the cluster and reports as 'stackmeter report' does. Counts are "
		"summed before any division. Intervals are taken across hosts, or across recordings where there is "
		"only one host. With --group-by, each path starts with its group.",
	.examples = "stackmeter fleet report fleet --where service=web --group-by cpu_model -o web.html\n"
		    "stackmeter fleet report fleet --where 'date>=2025-06-01' --by function\n"
		    "stackmeter fleet report fleet --group-by host --by group --focus parse --sort ipc",
	.groups = (const struct cli_group[]){ { "Selection", cli_where_options, AT(selection) },
					      { "Selection", options, 0 },
					      { "Metrics", cli_metric_options, AT(presenting.job.opts.metrics) },
					      CLI_VIEW_GROUPS(AT(presenting.job.opts.view)),
					      { "Output", cli_output_options, AT(presenting) },
					      { "Cluster", cli_cluster_options, AT(selection.cluster) },
					      { 0 } },
	.arguments_size = sizeof(struct arguments),
	.run = run,
};
