#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "comparing.h"
#include "recording.h"
#include "terminal.h"

#define DEFAULT_RUNS 5

struct arguments {
	unsigned runs, warmup;
	const char *keep;
	bool show_output;
	struct cli_recording recording;
	struct cli_comparing comparing;
};

static const struct cli_option options[] = {
	{ "runs", 'r', CLI_UNSIGNED, offsetof(struct arguments, runs), "N", "record each command N times (default 5)" },
	{ "warmup", 0, CLI_UNSIGNED, offsetof(struct arguments, warmup), "N",
	  "first run each command N times that do not count (default 1)" },
	{ "keep", 0, CLI_PATH, offsetof(struct arguments, keep), "DIR",
	  "keep the recordings, as DIR/base-1.data and so on" },
	{ "show-output", 0, CLI_FLAG, offsetof(struct arguments, show_output), NULL,
	  "pass on what the commands print, to standard error" },
	{ 0 },
};

struct session {
	struct arguments *arguments;
	const char *const *commands; /* by side */
	char *scratch;		     /* a temporary folder, which holds `scratch_files` */
	sm_names scratch_files;
	struct sm_arena arena;
	struct sm_warnings said;
	unsigned done;
};

static void remove_scratch(const struct session *session)
{
	sm_vec_each (path, &session->scratch_files)
		unlink(*path);
	if (session->scratch)
		rmdir(session->scratch);
}

static const struct session *guarded;

static void leave(int signal)
{
	if (guarded)
		remove_scratch(guarded);
	raise(signal);
}

/* Removes the temporary files on a fatal signal, while no recording is there to catch it. NULL stops that. */
static void guard_scratch(const struct session *session)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE };

	guarded = session;
	for (size_t i = 0; session && i < SM_COUNT(signals); i++) {
		struct sigaction old;

		if (!sigaction(signals[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(signals[i], &(struct sigaction){ .sa_handler = leave, .sa_flags = (int)SA_RESETHAND },
				  NULL);
	}
}

static void session_clear(struct session *session)
{
	cli_progress_end();
	remove_scratch(session);
	guard_scratch(NULL);
	sm_vec_clear(&session->scratch_files);
	sm_vec_clear(&session->arguments->comparing.job.inputs[SM_BASE]);
	sm_vec_clear(&session->arguments->comparing.job.inputs[SM_NEW]);
	sm_arena_clear(&session->arena);
	sm_warnings_clear(&session->said);
}

static struct sm_error *make_folders(struct session *session)
{
	const char *keep = session->arguments->keep, *temporary = getenv("TMPDIR");
	char *scratch =
		sm_arena_printf(&session->arena, "%s/stackmeter-XXXXXX", temporary && *temporary ? temporary : "/tmp");

	SM_TRY_ALLOC(scratch);
	if (keep && mkdir(keep, 0777) && errno != EEXIST)
		return sm_error_system(errno, "--keep %s", keep);
	if (!mkdtemp(scratch))
		return sm_error_system(errno, "%s (TMPDIR says where recordings go)", scratch);
	session->scratch = scratch;
	return NULL;
}

static struct sm_error *check_result(const struct session *session, enum sm_side side, const char *what,
				     const struct sm_workload_result *result)
{
	const char *command = session->commands[side];

	if (result->interrupted)
		return sm_error_new(SM_ERROR_USAGE, "interrupted in %s of '%s'; nothing was compared", what, command);
	if (result->signal)
		return sm_error_new(SM_ERROR_USAGE, "'%s' failed in %s: it was killed by signal %d (%s)", command, what,
				    result->signal, strsignal(result->signal));
	if (result->status)
		return sm_error_new(SM_ERROR_USAGE,
				    "'%s' failed in %s with exit status %d; nothing was compared. If that status is "
				    "expected, add '|| true' to the command.",
				    command, what, result->status);
	return NULL;
}

/* A shell would add its own samples, so a plain command goes without one. */
static struct sm_error *split_command(struct sm_arena *arena, const char *command, sm_names *argv)
{
	static const char *const builtins[] = { "cd",	"exec",	  "exit", ".",	    ":",
						"eval", "export", "set",  "ulimit", "umask" };
	char *words = sm_arena_strdup(arena, command);
	bool needs_shell = strpbrk(command, "|&;<>()$`\\\"'*?[]#~{}!\n");

	SM_TRY_ALLOC(words);
	for (char *word; (word = strsep(&words, " \t"));)
		if (*word)
			SM_TRY(sm_vec_push(argv, word));
	if (!argv->count)
		return sm_error_new(SM_ERROR_USAGE, "a command is empty");
	for (size_t i = 0; i < SM_COUNT(builtins); i++)
		needs_shell |= !strcmp(*argv->items, builtins[i]);
	if (needs_shell || strchr(*argv->items, '=')) {
		argv->count = 0;
		SM_TRY(sm_vec_push(argv, "/bin/sh"));
		SM_TRY(sm_vec_push(argv, "-c"));
		SM_TRY(sm_vec_push(argv, command));
	}
	return sm_vec_push(argv, NULL);
}

/* Run 0 is a warm-up. */
static struct sm_error *record_run(struct session *session, enum sm_side side, unsigned run)
{
	struct arguments *arguments = session->arguments;
	bool is_kept = arguments->keep && run;
	const char *what = run ? sm_arena_printf(&session->arena, "run %u", run) : "the warm-up";
	SM_AUTO_FREE sm_names argv = { 0 };
	struct sm_workload_result result;
	struct sm_record_job *job = &arguments->recording.job;

	job->path = sm_arena_printf(&session->arena, "%s/%s-%u.data", is_kept ? arguments->keep : session->scratch,
				    side == SM_BASE ? "base" : "new", run);
	job->metrics = arguments->comparing.job.opts.comparison.metrics;
	job->workload.output = arguments->show_output ? SM_OUTPUT_TO_STDERR : SM_OUTPUT_DISCARDED;
	job->opts.is_temporary = !is_kept;
	job->opts.is_reported = true;
	arguments->recording.said = &session->said;
	SM_TRY_ALLOC(job->path && what);
	SM_TRY(split_command(&session->arena, session->commands[side], &argv));
	job->workload.argv = argv.items;
	if (!is_kept) {
		unlink(job->path);
		SM_TRY(sm_vec_push(&session->scratch_files, job->path));
	}
	cli_progress(NULL, what, session->done++ / (2.0 * arguments->runs + 2.0 * arguments->warmup));
	SM_TRY(sm_error_prefix(cli_record_to_file(&arguments->recording, &result), "%s of '%s'", what,
			       session->commands[side]));
	SM_TRY(check_result(session, side, what, &result));

	sm_names *inputs = &arguments->comparing.job.inputs[side];
	inputs->count = run > 1 ? inputs->count : 0;
	return sm_vec_push(inputs, job->path);
}

/* A misspelt event or metric should not cost all the runs. Functions may be missing from the warm-up by chance. */
static struct sm_error *try_options(const struct cli_comparing *comparing)
{
	struct sm_diff_job job = comparing->job;
	SM_AUTO(sm_compared) *diff = NULL;

	if (!job.gates.count && !job.opts.sort && !job.opts.comparison.show.count)
		return NULL;
	job.gates.count = 0;
	job.load.progress = NULL;
	SM_TRY(sm_diff_run(&job, &diff));
	sm_vec_each (text, &comparing->job.gates) {
		struct sm_gate gate;

		SM_TRY(sm_gate_parse(*text, &diff->arena, &gate));
		gate.function = NULL;
		SM_TRY(sm_gate_check(&gate, diff->comparison, &job.opts.comparison.view));
	}
	return NULL;
}

static struct sm_error *check_arguments(struct arguments *arguments, const sm_names *operands)
{
	SM_AUTO(sm_output) *trial = NULL;

	if (operands->count != 2)
		return sm_error_new(SM_ERROR_USAGE,
				    "give two commands, each in quotes, as in: compare './old input' './new input'");
	if (!arguments->runs || arguments->runs > SM_MAX_RUNS / 2)
		return sm_error_new(SM_ERROR_USAGE, "--runs takes 1 to %d", SM_MAX_RUNS / 2);
	SM_TRY(cli_comparing_check(&arguments->comparing));

	struct stat status;
	const char *output = arguments->comparing.output;
	return output && stat(output, &status) ? sm_output_open(output, &trial) : NULL;
}

static struct sm_error *run(void *context, const sm_names *operands, int *status)
{
	struct arguments *arguments = context;
	SM_SCOPED(session) session = { .arguments = arguments, .commands = operands->items };

	SM_TRY(check_arguments(arguments, operands));
	SM_TRY(make_folders(&session));
	arguments->comparing.job.titles[SM_BASE] = operands->items[SM_BASE];
	arguments->comparing.job.titles[SM_NEW] = operands->items[SM_NEW];
	for (unsigned round = 0; round < arguments->warmup; round++) {
		SM_TRY(record_run(&session, SM_BASE, 0));
		SM_TRY(record_run(&session, SM_NEW, 0));
	}
	guard_scratch(&session);
	if (arguments->warmup)
		SM_TRY(try_options(&arguments->comparing));
	guard_scratch(NULL);
	for (unsigned number = 1; number <= arguments->runs; number++) {
		SM_TRY(record_run(&session, SM_BASE, number));
		SM_TRY(record_run(&session, SM_NEW, number));
	}
	cli_progress_end();
	guard_scratch(&session);
	return cli_comparing_run(&arguments->comparing, status);
}

static void init(void *context)
{
	struct arguments *arguments = context;

	arguments->runs = DEFAULT_RUNS;
	arguments->warmup = 1;
	arguments->recording.quiet = true;
	arguments->comparing.job.inputs_are_unnamed = true;
}

const struct cli_command cli_compare = {
	.name = "compare",
	.summary = "Record two commands in turn, and tell what differs",
	.usage = "[OPTION...] 'BASE COMMAND' 'NEW COMMAND'",
	.description = "Warms both commands up, records them in turn so that a drifting machine treats both alike, and "
		       "compares the recordings as `diff` does. A command that fails stops the comparison.\n\n"
		       "A command with quotes, pipes or other shell syntax runs under /bin/sh.",
	.examples = "stackmeter compare './old input' './new input'\n"
		    "stackmeter compare --runs 10 --fail-on 'cycles>+2% in parse' -o comment.md './old' './new'",
	.groups =
		(const struct cli_group[]){
			{ "Runs", options, 0 },
			CLI_RECORDING_GROUPS(offsetof(struct arguments, recording)),
			CLI_COMPARING_GROUPS(offsetof(struct arguments, comparing)),
			{ 0 },
		},
	.arguments_size = sizeof(struct arguments),
	.init = init,
	.run = run,
};
