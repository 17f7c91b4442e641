#include <stackmeter/record.h>

#include "api/options.h"
#include "base/text.h"
#include "ops/record.h"

struct recording {
	struct sm_recording public; /* first, so that freeing it finds the rest */
	struct sm_warnings warnings;
	struct sm_buf setup;
};
SM_DEFINE_AUTO(sm_recording)

struct caller {
	struct sm_supervisor supervisor; /* first, so that its callbacks find the rest */
	struct sm_recording_opts opts;
};

static bool wants_stop(struct sm_supervisor *supervisor, int *signal)
{
	struct sm_recording_opts *opts = &((struct caller *)supervisor)->opts;

	if (!opts->until || !opts->until(opts->context))
		return false;
	opts->until = NULL; /* a second request would kill the command at once */
	*signal = SIGTERM;
	return true;
}

/* Runtimes such as Python's ignore these two for their own sake, and threads block signals. Both would outlive exec. */
static void reset_signals(const struct sm_supervisor *unused)
{
	sigset_t none;

	(void)unused;
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static struct sm_error *split_ids(struct sm_arena *arena, const char *text, sm_names *ids)
{
	char *rest = text ? sm_arena_strdup(arena, text) : NULL;

	if (text)
		SM_TRY_ALLOC(rest && (ids->items = sm_api_array(arena, strlen(text), sizeof(*ids->items))));
	while (rest)
		ids->items[ids->count++] = strsep(&rest, ",");
	return NULL;
}

static struct sm_error *take_sampling(const struct sm_recording_opts *given, struct sm_record_opts *opts)
{
	int sampling = SM_SAMPLING_AUTO;

	if (given->compression_level > SM_HIGHEST_ZSTD_LEVEL)
		return sm_error_new(SM_ERROR_USAGE, "compression_level: the highest is %d", SM_HIGHEST_ZSTD_LEVEL);
	if (given->sampling)
		SM_TRY(sm_error_prefix(sm_text_choose(sm_sampling_names, given->sampling, &sampling), "sampling"));
	*opts = (struct sm_record_opts){
		.sampling = (enum sm_sampling)sampling,
		.frequency = given->frequency,
		.period = given->period,
		.aux_sample_size = given->aux_sample,
		.zstd_level = (int)given->compression_level,
		.memory = given->flags & SM_RECORDING_MEMORY,
		.off_cpu = given->flags & SM_RECORDING_NO_OFF_CPU ? SM_OFF_CPU_OFF
			   : given->flags & SM_RECORDING_OFF_CPU  ? SM_OFF_CPU_ON
								  : SM_OFF_CPU_DEFAULT,
		.user_only = given->flags & SM_RECORDING_ALL_USER,
		.snapshot = given->flags & SM_RECORDING_SNAPSHOT,
		.snapshot_at_end = given->flags & SM_RECORDING_SNAPSHOT,
		.kcore = given->flags & SM_RECORDING_KCORE,
		.no_cache = given->flags & SM_RECORDING_NO_BUILD_ID_CACHE,
		.bundle = given->flags & SM_RECORDING_BUNDLE,
	};
	if (given->call_graph)
		SM_TRY(sm_error_prefix(sm_stack_opts_parse(given->call_graph, &opts->stacks), "call_graph"));
	if (given->branch_filter)
		SM_TRY(sm_error_prefix(sm_branch_filter_parse(given->branch_filter, &opts->branch_filter),
				       "branch_filter"));
	return given->mmap_pages ? sm_error_prefix(sm_record_parse_buffers(opts, given->mmap_pages), "mmap_pages")
				 : NULL;
}

static struct sm_error *take_options(struct sm_arena *arena, const struct sm_recording_opts *opts,
				     struct sm_record_job *job)
{
	SM_TRY(sm_api_flags(opts->flags, SM_RECORDING_MEMORY));
	job->no_runtime_setup = opts->flags & SM_RECORDING_NO_RUNTIME_SETUP;
	job->workload = (struct sm_workload_opts){
		.output = opts->flags & SM_RECORDING_DISCARD_OUTPUT ? SM_OUTPUT_DISCARDED : SM_OUTPUT_KEPT,
		.target = { .cpus = opts->cpu,
			    .cgroup = opts->cgroup,
			    .all_cpus = opts->flags & SM_RECORDING_ALL_CPUS,
			    .no_inherit = opts->flags & SM_RECORDING_NO_INHERIT },
		.delay_ms = opts->delay_ms,
		.duration = opts->duration,
	};
	SM_TRY(split_ids(arena, opts->pid, &job->workload.target.pids));
	SM_TRY(split_ids(arena, opts->tid, &job->workload.target.tids));
	SM_TRY(take_sampling(opts, &job->opts));
	SM_TRY(sm_api_keep_list(arena, opts->events, &job->opts.events));
	return sm_api_metric_opts(arena, opts->formulas, opts->metrics, opts->metric_paths, &job->metrics);
}

/* Readers learn from the stored command line whether the whole system was recorded, so the caller's own would mislead.
 */
static struct sm_error *spell_command_line(const struct sm_workload_opts *workload, sm_names *words)
{
	SM_TRY(sm_vec_push(words, "stackmeter"));
	SM_TRY(sm_vec_push(words, "record"));
	if (workload->target.all_cpus)
		SM_TRY(sm_vec_push(words, "-a"));
	SM_TRY(sm_vec_push(words, "--"));
	for (const char *const *word = workload->argv; word && *word; word++)
		SM_TRY(sm_vec_push(words, *word));
	return NULL;
}

static struct sm_error *run(const struct sm_record_job *job, struct caller *caller, struct recording *recording)
{
	SM_SCOPED(sm_record_session) session = { 0 };
	struct sm_workload_result result;

	SM_API_TRY(sm_record_open(job, &caller->supervisor, &session));
	SM_API_TRY(sm_record_run(&session, &(sig_atomic_t){ 0 }, &result, &session.notes));
	SM_TRY(sm_api_warnings(&session.notes, &recording->warnings));
	SM_TRY(sm_vec_push(&recording->warnings.texts, NULL));
	sm_buf_puts(&recording->setup, sm_buf_text(&session.runtimes.switched_on));
	SM_TRY(sm_buf_check(&recording->setup));
	recording->public = (struct sm_recording){ result.status, session.summary.samples, session.summary.bytes,
						   (const char *const *)recording->warnings.texts.items,
						   sm_buf_text(&recording->setup) };
	return NULL;
}

struct sm_error *sm_record(const char *const *argv, const char *path, const struct sm_recording_opts *opts,
			   struct sm_recording **out)
{
	SM_API_LOCALE;
	SM_AUTO(sm_recording) *recording = calloc(1, sizeof(struct recording));
	SM_SCOPED(sm_arena) arena = { 0 };
	SM_AUTO_FREE sm_names command_line = { 0 };
	struct caller caller = { { -1, wants_stop, reset_signals } };
	struct sm_record_job job = { .path = path ?: "perf.data" };

	SM_TRY_ALLOC(recording);
	SM_TRY(sm_api_options(&caller.opts, sizeof(caller.opts), opts));
	SM_TRY(take_options(&arena, &caller.opts, &job));
	job.workload.argv = argv;
	SM_TRY(spell_command_line(&job.workload, &command_line));
	job.opts.command_line = command_line;
	SM_TRY(run(&job, &caller, (struct recording *)recording));
	*out = SM_TAKE(recording);
	return NULL;
}

void sm_recording_free(struct sm_recording *recording)
{
	if (!recording)
		return;
	sm_warnings_clear(&((struct recording *)recording)->warnings);
	sm_buf_clear(&((struct recording *)recording)->setup);
	free(recording);
}
