#include "ops/top.h"
#include "brief.h"
#include "recording.h"
#include "terminal.h"
#include "tui/tui.h"

#define USUAL_INTERVAL 2.0
#define USUAL_WINDOW 5.0
#define LONGEST_WINDOW 60.0
#define SHORTEST_INTERVAL 0.1

struct arguments {
	struct sm_top_job job;
	struct sm_report_opts opts;
	double interval, window;
	unsigned screens;
	bool stdio, inlines, off_cpu, no_off_cpu;
};

#define FIELD(name) offsetof(struct arguments, name)
#define TARGET(name) FIELD(job.record.workload.target.name)

static const struct cli_option target_options[] = {
	{ "pid", 'p', CLI_LIST, TARGET(pids), "PID,...",
	  "processes, by id or by name, with their threads and children" },
	{ "tid", 't', CLI_LIST, TARGET(tids), "TID,...", "threads" },
	{ "all-cpus", 'a', CLI_FLAG, TARGET(all_cpus), NULL, "the whole system (the default)" },
	{ "cpu", 'C', CLI_TEXT, TARGET(cpus), "LIST", "all that runs on these CPUs, such as 0-3,8" },
	{ "cgroup", 'G', CLI_TEXT, TARGET(cgroup), "NAME", "all that runs in this cgroup" },
	{ "no-inherit", 0, CLI_FLAG, TARGET(no_inherit), NULL, "leave out children, and new threads" },
	{ 0 },
};

static const struct cli_option options[] = {
	{ "delay", 'd', CLI_DOUBLE, FIELD(interval), "SECONDS", "between screens (default: 2)" },
	{ "window", 0, CLI_DOUBLE, FIELD(window), "SECONDS", "that a screen covers (default: 5; at most 60)" },
	{ "stdio", 0, CLI_FLAG, FIELD(stdio), NULL, "print each screen, as is done where there is no terminal" },
	{ "iterations", 'n', CLI_UNSIGNED, FIELD(screens), "N", "print this many screens, and end" },
	{ "freq", 'F', CLI_CUSTOM, FIELD(job.record.opts.frequency), "HZ",
	  "samples a second, of each event in each running thread", .parse = cli_parse_frequency },
	{ "off-cpu", 0, CLI_FLAG, FIELD(off_cpu), NULL, "show waiting too (the default with -p and -t)" },
	{ "no-off-cpu", 0, CLI_FLAG, FIELD(no_off_cpu), NULL, "do not show waiting" },
	{ "inline", 0, CLI_FLAG, FIELD(inlines), NULL, "show inlined functions, which takes more time and memory" },
	{ 0 },
};

struct watch {
	struct sm_top *top;
	const struct sm_report_opts *opts;
};

static void watch_clear(struct watch *watch)
{
	sm_top_free(watch->top);
}

static struct sm_error *look(void *context, struct sm_report **report, bool *has_ended)
{
	const struct watch *watch = context;
	struct sm_profile *profile;

	SM_TRY(sm_top_look(watch->top, &profile, has_ended));
	return sm_report_new(profile, watch->opts, report);
}

static struct sm_error *print_screen(struct watch *watch, bool is_first, bool *has_ended)
{
	SM_AUTO(sm_report) *report = NULL;
	SM_AUTO(sm_output) *output = NULL;
	SM_SCOPED(sm_warnings) brief = { 0 };
	const struct sm_writer *table;
	unsigned lines;

	SM_TRY(look(watch, &report, has_ended));
	SM_TRY(sm_writer_find("table", NULL, &table));
	SM_TRY(sm_output_open(NULL, &output));
	sm_buf_puts(&output->buf, is_first ? "" : "\n");
	SM_TRY(table->write(report, output));
	SM_TRY(sm_output_commit(output));
	SM_TRY(cli_brief_warnings(&(struct cli_held){ 0 }, &report->profile->warnings, report->opts->width, &brief,
				  &lines));
	cli_print_warnings(&brief);
	return NULL;
}

static struct sm_error *print_screens(const struct arguments *arguments, struct watch *watch)
{
	bool has_ended = false;

	for (unsigned printed = 0; !has_ended && (!arguments->screens || printed < arguments->screens); printed++) {
		usleep((useconds_t)(arguments->interval * 1e6));
		SM_TRY(print_screen(watch, !printed, &has_ended));
	}
	return NULL;
}

static struct sm_error *run(void *untyped, const sm_names *operands, int *status)
{
	struct arguments *arguments = untyped;
	struct sm_target_opts *target = &arguments->job.record.workload.target;
	SM_SCOPED(watch) watch = { .opts = &arguments->opts };
	bool prints = arguments->stdio || arguments->screens || !cli_is_terminal(NULL);

	*status = 0;
	if (operands->count)
		return sm_error_new(SM_ERROR_USAGE, "top watches what runs already: give a process with -p, or start a "
						    "command with 'stackmeter run'");
	arguments->interval = arguments->interval != 0 ? arguments->interval : USUAL_INTERVAL;
	arguments->window = arguments->window != 0 ? arguments->window
						   : SM_MIN(SM_MAX(USUAL_WINDOW, arguments->interval), LONGEST_WINDOW);
	if (!(arguments->interval >= SHORTEST_INTERVAL && arguments->interval <= LONGEST_WINDOW &&
	      arguments->window >= SHORTEST_INTERVAL && arguments->window <= LONGEST_WINDOW))
		return sm_error_new(SM_ERROR_USAGE, "--delay and --window take from %g to %g seconds",
				    SHORTEST_INTERVAL, LONGEST_WINDOW);
	target->all_cpus |= !target->pids.count && !target->tids.count && !target->cpus && !target->cgroup;
	arguments->job.record.opts.off_cpu = arguments->no_off_cpu ? SM_OFF_CPU_OFF
					     : arguments->off_cpu  ? SM_OFF_CPU_ON
								   : SM_OFF_CPU_DEFAULT;
	arguments->job.load.no_inline = !arguments->inlines;
	arguments->job.window_ns = (uint64_t)(arguments->window * 1e9);
	arguments->opts.overview = true;
	arguments->opts.color = prints && cli_wants_color(NULL);
	arguments->opts.width = cli_width(NULL);
	SM_TRY(sm_top_start(&arguments->job, &watch.top));
	if (prints)
		return print_screens(arguments, &watch);
	return cli_browse_live(&(struct cli_live){ look, &watch, (unsigned)(arguments->interval * 1e3) });
}

const struct cli_command cli_top = {
	.name = "top",
	.summary = "Watch where a process, or the system, spends its time",
	.usage = "[OPTIONS]",
	.description =
		"Shows the first screen of 'stackmeter run' for the last few seconds, again and again, with the call "
		"tree, functions and callers a key away. Nothing is written to a file."
		"\n\n"
		"The whole system takes privilege. A process of your own does not.",
	.examples = "stackmeter top -p postgres\n"
		    "sudo stackmeter top\n"
		    "stackmeter top -p 1234 -n 1 -d 5",
	.groups = (const struct cli_group[]){ { "Target", target_options, 0 }, { "Watching", options, 0 }, { 0 } },
	.arguments_size = sizeof(struct arguments),
	.run = run,
};
