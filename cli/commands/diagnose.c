#include "ops/diagnose.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/text.h"
#include "export/diagnosis/writers.h"
#include "reading.h"
#include "recording.h"
#include "scratch.h"
#include "terminal.h"

enum { USUAL_TOP = 5, USUAL_TURN_SECONDS = 3 };

struct arguments {
	struct cli_recording recording;
	struct sm_diagnose_job job;
	const char *data, *output, *format;
	unsigned top;
	int color;
	bool is_verbose;
};

#define AT(field) offsetof(struct arguments, field)
static const struct cli_option options[] = {
	{ "runs", 0, CLI_UNSIGNED, AT(job.most_runs), "N",
	  "record at most N times (default: 7); 1 never repeats the command, and multiplexes level 2" },
	{ "data", 0, CLI_PATH, AT(data), "FILE", "keep the first recording, for later reports" },
	{ "output", 'o', CLI_PATH, AT(output), "FILE", "write here; the extension picks the format" },
	{ "format", 0, CLI_TEXT, AT(format), "FORMAT", "what to write", sm_diagnosis_formats },
	{ "top", 0, CLI_UNSIGNED, AT(top), "N", "show N findings; 0 is all, the default for JSON" },
	{ "verbose", 'v', CLI_FLAG, AT(is_verbose), NULL, "give every warning, and not only three" },
	{ "color", 0, CLI_CHOICE, AT(color), "WHEN", "colour the text", cli_color_choices },
	{ NULL },
};

static void init(void *context)
{
	struct arguments *arguments = context;

	arguments->job.most_runs = SM_USUAL_DIAGNOSIS_RUNS;
	arguments->top = UINT_MAX;
}

struct session {
	struct arguments *arguments;
	struct cli_scratch scratch;
	struct cli_held held;
	struct sm_warnings said_later; /* which mostly repeats what the first run said */
	off_t input_start;	       /* where standard input is a file; else -1 */
};

static void session_clear(struct session *session)
{
	cli_scratch_clear(&session->scratch);
	sm_warnings_clear(&session->held.fallbacks);
	sm_warnings_clear(&session->held.troubles);
	sm_warnings_clear(&session->said_later);
}

static struct sm_error *record(void *context, struct sm_record_job job, unsigned number, const char *purpose,
			       const char **path, struct sm_workload_result *result)
{
	struct session *session = context;
	struct cli_recording recording = session->arguments->recording;
	const char *kept = number ? NULL : session->arguments->data;

	cli_scratch_clear(&session->scratch);
	session->scratch = CLI_NO_SCRATCH;
	SM_TRY(kept ? NULL : cli_scratch_make(&session->scratch));
	recording.job = job;
	recording.job.path = kept ?: session->scratch.path.data;
	recording.job.opts.is_temporary = !kept;
	recording.job.opts.is_reported = true;
	recording.held = number ? NULL : &session->held;
	if (number) {
		if (!recording.quiet)
			cli_say(NULL, "recording again, for %s%s", purpose,
				number == 1 && job.workload.argv && *job.workload.argv ? "; --runs 1 avoids that" : "");
		recording.quiet = recording.is_silent = true;
		recording.said = &session->said_later;
		recording.job.opts.bundle = false;
		if (session->input_start < 0 || lseek(STDIN_FILENO, session->input_start, SEEK_SET) < 0)
			recording.job.workload.output = SM_OUTPUT_DISCARDED;
	}
	SM_TRY(cli_record_to_file(&recording, result));
	SM_TRY(kept ? NULL : cli_scratch_disown(&session->scratch));
	*path = kept ?: session->scratch.path.data;
	return NULL;
}

/* A build has nothing left to do the second time, and a pipe nothing left to give. */
static void limit_runs(struct session *session, const sm_names *operands)
{
	struct stat input = { 0 };

	fstat(STDIN_FILENO, &input);
	session->input_start = S_ISREG(input.st_mode) ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
	if (operands->count && (cli_is_build(operands) || S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode)))
		session->arguments->job.most_runs = 1;
}

static void spell_option(const char *option, const sm_names *values, struct sm_buf *out)
{
	sm_vec_each (value, values) {
		sm_buf_puts(out, value == values->items ? option : ",");
		sm_text_shell_word(out, *value);
	}
}

/* Empty for a command that is itself the target. */
static void spell_target(const struct sm_workload_opts *workload, struct sm_buf *out)
{
	const struct sm_target_opts *target = &workload->target;

	spell_option(" -p ", &target->pids, out);
	spell_option(" -t ", &target->tids, out);
	spell_option(" -C ", &(sm_names){ (const char *[]){ target->cpus }, !!target->cpus }, out);
	spell_option(" -G ", &(sm_names){ (const char *[]){ target->cgroup }, !!target->cgroup }, out);
	sm_buf_puts(out, target->all_cpus ? " -a" : "");
	if (out->size)
		sm_buf_printf(out, " --duration %g", workload->duration ?: USUAL_TURN_SECONDS);
}

static struct sm_error *gather_warnings(struct session *session, struct sm_diagnosis *diagnosis, bool gives_all)
{
	SM_SCOPED(sm_warnings) brief = { 0 };
	SM_SCOPED(sm_warnings) of_report = { 0 };
	struct sm_warnings *sources[] = { &session->held.fallbacks, &session->held.troubles,
					  &diagnosis->profile->warnings };
	unsigned lines;

	for (size_t i = 0; gives_all && i < SM_COUNT(sources); i++)
		sm_vec_each (text, &sources[i]->texts)
			SM_TRY(sm_warn(&diagnosis->warnings, "%s", *text));
	/* The intervals allow for multiplexing and for few samples, and the user did not choose the events. */
	sm_vec_each (text, &diagnosis->profile->warnings.texts)
		SM_TRY(strstr(*text, " was multiplexed") || sm_starts_with(*text, "The samples of")
			       ? NULL
			       : sm_warn(&of_report, "%s", *text));
	if (!gives_all)
		SM_TRY(cli_brief_warnings(&session->held, &of_report, cli_width(NULL), &brief, &lines));
	sm_vec_each (text, &brief.texts)
		SM_TRY(sm_warn(&diagnosis->warnings, "%s", *text));
	return NULL;
}

static struct sm_error *run(void *context, const sm_names *operands, int *status)
{
	struct arguments *arguments = context;
	struct sm_diagnose_job *job = &arguments->job;
	struct sm_workload_opts *workload = &job->record.workload;
	SM_SCOPED(session) session = { arguments, CLI_NO_SCRATCH };
	SM_SCOPED(sm_diagnosed) diagnosed = { 0 };
	SM_SCOPED(sm_buf) target = { 0 };
	SM_AUTO(sm_output) *output = NULL;
	struct sm_diagnosis_report report = { &diagnosed.diagnosis,
					      .color = cli_choose_color(arguments->color, arguments->output),
					      .width = cli_width(arguments->output) };

	if (!job->most_runs)
		return sm_error_new(SM_ERROR_USAGE, "--runs must be at least 1");
	if (arguments->data &&
	    (!strcmp(arguments->data, "-") || (arguments->output && !strcmp(arguments->data, arguments->output))))
		return sm_error_new(SM_ERROR_USAGE, "--data needs a file of its own, as the diagnosis is made from it");
	SM_TRY(sm_diagnosis_format_find(arguments->format, arguments->output, &report.format));
	SM_TRY(cli_check_writable(arguments->output));
	job->record = arguments->recording.job;
	job->load.timeline = report.format == SM_DIAGNOSIS_HTML;
	job->run = record;
	job->context = &session;
	workload->argv = operands->items;
	if (report.format != SM_DIAGNOSIS_TABLE && sm_is_standard_output(arguments->output))
		workload->output = SM_OUTPUT_TO_STDERR;
	if (!operands->count && workload->duration == 0)
		workload->duration = USUAL_TURN_SECONDS;
	limit_runs(&session, operands);

	struct sm_error *error = sm_diagnose(job, &diagnosed);
	if (error) {
		cli_held_print(&session.held);
		return error;
	}
	*status = diagnosed.status;
	spell_target(workload, &target);
	report.target = target.size ? target.data : NULL;
	report.command = operands;
	report.filter = &job->load.filter;
	report.top = arguments->top != UINT_MAX ? arguments->top : report.format == SM_DIAGNOSIS_JSON ? 0 : USUAL_TOP;
	SM_TRY(gather_warnings(&session, &diagnosed.diagnosis,
			       arguments->is_verbose || report.format == SM_DIAGNOSIS_JSON));
	SM_TRY(sm_output_open(arguments->output, &output));
	SM_TRY(sm_diagnosis_write(&report, output) ?: sm_output_commit(output));
	if (report.format != SM_DIAGNOSIS_JSON)
		cli_print_warnings(&diagnosed.diagnosis.warnings);
	return NULL;
}

const struct cli_command cli_diagnose = {
	.name = "diagnose",
	.summary = "Say why each hot function is slow, and what to do about it",
	.usage = "[OPTIONS] [-- COMMAND...]",
	.description =
		"Looks at waiting, locks, the kernel, page faults and the allocator, and where the CPU has counters, "
		"at "
		"each function's top-down bottleneck. To go below level 1 it runs the command again, up to six times, "
		"or records a running process in further turns of --duration seconds (default: 3)."
		"\n\n"
		"The exit status is that of the command's first run.",
	.examples = "stackmeter diagnose -- ./app\n"
		    "stackmeter diagnose --runs 1 -o app.html -- ./app\n"
		    "stackmeter diagnose -p redis-server",
	.groups = (const struct cli_group[]){ { "Diagnosis", options, 0 },
					      CLI_RECORDING_GROUPS(AT(recording)),
					      { "Metrics", cli_metric_options, AT(recording.job.metrics) },
					      { "Patterns", cli_pattern_options, AT(job.patterns) },
					      { "Reading", cli_load_options, AT(job.load) },
					      { "Filters", cli_filter_options, AT(job.load.filter) },
					      { 0 } },
	.arguments_size = sizeof(struct arguments),
	.takes_workload = true,
	.init = init,
	.run = run,
};
