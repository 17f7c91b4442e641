#include <errno.h>

#include "base/text.h"
#include "presenting.h"
#include "recording.h"
#include "scratch.h"

struct arguments {
	struct cli_recording recording;
	struct cli_presenting presenting;
	const char *data;
};

#define FIELD(name) offsetof(struct arguments, name)

static const struct cli_option options[] = {
	{ "data", 0, CLI_PATH, FIELD(data), "FILE", "keep the recording, for later reports" },
	{ 0 },
};

/* What follows the options of a command that looks at the same thing again. */
static void spell_again(const struct arguments *arguments, const sm_names *operands, struct sm_buf *out)
{
	cli_spell_typed(&arguments->presenting, !arguments->data, out);
	if (arguments->data) {
		sm_text_shell_word(out, arguments->data);
		return;
	}
	sm_vec_each (word, operands) {
		sm_buf_puts(out, word == operands->items ? "-- " : " ");
		sm_text_shell_word(out, *word);
	}
}

static bool leaves_view_open(const struct cli_presenting *presenting)
{
	const struct sm_report_opts *opts = &presenting->job.opts;

	return cli_shows_table(presenting) && !opts->view.by_is_chosen && !opts->tree && !opts->view.callers &&
	       !opts->view.bottom_up;
}

static struct sm_error *run(void *untyped, const sm_names *operands, int *status)
{
	struct arguments *arguments = untyped;
	struct cli_presenting *presenting = &arguments->presenting;
	struct sm_record_job *job = &arguments->recording.job;
	SM_SCOPED(cli_scratch) scratch = CLI_NO_SCRATCH;
	SM_SCOPED(sm_buf) again = { 0 };
	struct sm_workload_result result;
	bool is_machine_stdout;

	if (arguments->data &&
	    (!strcmp(arguments->data, "-") || (presenting->output && !strcmp(arguments->data, presenting->output))))
		return sm_error_new(SM_ERROR_USAGE, "--data needs a file of its own, as the report is made from it");
	SM_TRY(cli_present_check(presenting, &is_machine_stdout));
	SM_TRY(cli_check_writable(presenting->output));
	if (!arguments->data)
		SM_TRY(cli_scratch_make(&scratch));

	job->path = arguments->data ?: scratch.path.data;
	job->metrics = presenting->job.opts.metrics;
	job->workload.argv = operands->items;
	job->workload.output = is_machine_stdout ? SM_OUTPUT_TO_STDERR : SM_OUTPUT_KEPT;
	job->opts.is_temporary = !arguments->data;
	job->opts.is_reported = true;
	if (job->opts.memory && !job->opts.events.count && leaves_view_open(presenting)) {
		presenting->job.opts.view.by = SM_BY_DATA;
		presenting->job.opts.view.by_is_chosen = true;
	}
	arguments->recording.held = cli_shows_first_screen(presenting) ? &presenting->held : NULL;
	arguments->recording.lines_said = &presenting->lines_said;

	struct sm_error *error = cli_record_to_file(&arguments->recording, &result);
	if (!error && !arguments->data)
		error = cli_scratch_disown(&scratch);
	if (error) {
		cli_held_print(&presenting->held);
		return error;
	}

	const char *input = arguments->data ?: scratch.path.data;
	presenting->job.inputs = (sm_names){ &input, 1 };
	presenting->is_untitled = true;
	spell_again(arguments, operands, &again);
	presenting->job.opts.again = (struct sm_again){ arguments->data ? "report" : "run", sm_buf_text(&again),
							arguments->data, !arguments->data && cli_is_build(operands) };
	*status = result.status;
	error = cli_present(presenting);
	cli_held_print(&presenting->held);
	if (error && !arguments->data && sm_error_errno(error) != EPIPE)
		cli_scratch_rescue(&scratch);
	return error;
}

static void take_typed(void *arguments, cli_typed_options typed)
{
	((struct arguments *)arguments)->presenting.typed = typed;
}

const struct cli_command cli_run = {
	.name = "run",
	.summary = "Profile a command and show metrics for each call path",
	.usage = "[OPTIONS] [-- COMMAND...]",
	.description =
		"Records, then reports, with the options of both. Without -e or -M it takes what gives IPC and miss "
		"rates on this machine. The recording is removed unless --data names a file for it."
		"\n\n"
		"Ctrl-C ends the recording and still gives the report. The exit status is the command's.",
	.examples = "stackmeter run -- ./app\n"
		    "stackmeter run -M TopdownL1 -o app.html -- ./app\n"
		    "stackmeter run -e cpu-clock,page-faults --by function --data app.data -- ./app\n"
		    "stackmeter run -p 1234 --duration 10",
	.groups = (const struct cli_group[]){ CLI_RECORDING_GROUPS(FIELD(recording)),
					      { "Keeping", options, 0 },
					      CLI_PRESENTING_GROUPS(FIELD(presenting)),
					      { "Filters", cli_filter_options, FIELD(presenting.job.load.filter) },
					      { 0 } },
	.arguments_size = sizeof(struct arguments),
	.takes_workload = true,
	.take_typed = take_typed,
	.run = run,
};
