#include "base/text.h"
#include "presenting.h"

struct arguments {
	struct cli_presenting presenting;
	bool ignored;
};

#define AT(field) offsetof(struct arguments, field)
static const struct cli_option input_options[] = {
	{ "input", 'i', CLI_PATHS, AT(presenting.job.inputs), "FILE", "read this file; - is standard input" },
	/* Accepted and ignored, as perf users type them out of habit. */
	{ "stdio", 0, CLI_FLAG, AT(ignored) },
	{ "force", 'f', CLI_FLAG, AT(ignored) },
	{ "show-nr-samples", 'n', CLI_FLAG, AT(ignored) },
	{ NULL },
};

static const struct cli_group groups[] = {
	{ "Input", input_options, 0 },
	CLI_PRESENTING_GROUPS(AT(presenting)),
	{ "Filters", cli_filter_options, AT(presenting.job.load.filter) },
	{ NULL },
};

static struct sm_error *run(void *context, const sm_names *operands, int *status)
{
	struct arguments *arguments = context;
	struct sm_report_job *job = &arguments->presenting.job;
	SM_SCOPED(sm_buf) inputs = { 0 };

	(void)status;
	SM_TRY(cli_gather_inputs(&job->inputs, operands));
	cli_spell_typed(&arguments->presenting, false, &inputs);
	sm_vec_each (input, &job->inputs) {
		sm_buf_puts(&inputs, input > job->inputs.items ? " " : "");
		if (job->inputs.count > 1 || strcmp(*input, "perf.data") != 0)
			sm_text_shell_word(&inputs, *input);
	}
	job->opts.again = (struct sm_again){ "report", sm_buf_text(&inputs), true };
	return cli_present(&arguments->presenting);
}

static void take_typed(void *arguments, cli_typed_options typed)
{
	((struct arguments *)arguments)->presenting.typed = typed;
}

const struct cli_command cli_report = {
	.name = "report",
	.summary = "show metrics per call path from recordings",
	.usage = "[OPTIONS] [FILE...]",
	.description = "Says on one screen where the time went; with --by and the other views, it shows the counters "
		       "and metrics of each call path, with 95% intervals. It reads perf.data, perf script "
		       "text, folded stacks, the stacks of bpftrace, bcc and DTrace, pprof and .mm_profdata, plain or "
		       "compressed, and tells them apart by their content. "
		       "The default is perf.data; - is standard input; several files add up.",
	.examples = "stackmeter report\n"
		    "stackmeter report --by function --sort ipc\n"
		    "stackmeter report --callers malloc --fold-kernel\n"
		    "stackmeter report -m 'faults_per_ms=1e6 * page\\-faults / cpu\\-clock' -o profile.html\n"
		    "stackmeter report --columns cycles,instructions cycles.folded instructions.folded",
	.groups = groups,
	.arguments_size = sizeof(struct arguments),
	.take_typed = take_typed,
	.run = run,
};
