#include "ops/record.h"

#include <ctype.h>

#include "base/output.h"
#include "pmu/count/plan.h"

const char *const sm_sampling_names[] = { "auto", "independent", "leader", NULL };

struct sm_error *sm_record_parse_size(uint64_t *bytes, const char *value)
{
	static const char units[] = "BKMG";
	char *end;
	uint64_t number = strtoull(value, &end, 10);
	const char *unit = *end ? strchr(units, toupper((uint8_t)*end)) : NULL;
	uint64_t each = unit ? 1ULL << 10 * (unit - units) : (uint64_t)getpagesize();

	if (!isdigit((uint8_t)*value) || end[!!unit] || !number || number > SM_LARGEST_BUFFER / each)
		return sm_error_new(SM_ERROR_USAGE, "'%s' is neither a number of pages nor a size such as 8M, up to 4G",
				    value);
	*bytes = number * each;
	return NULL;
}

struct sm_error *sm_record_parse_buffers(void *field, const char *value)
{
	struct sm_record_opts *opts = field;
	SM_AUTO_FREE char *copy = strdup(value);
	char *rest = copy;

	SM_TRY_ALLOC(copy);
	const char *data = strsep(&rest, ",");
	if (*data || !rest)
		SM_TRY(sm_record_parse_size(&opts->buffer_size, data));
	return rest ? sm_record_parse_size(&opts->aux_size, rest) : NULL;
}

/* Beside processes that run already, a command only says how long to record. */
static struct sm_error *set_up_runtimes(struct sm_workload_opts *workload, struct sm_launch *launch)
{
	if (!workload->argv || !workload->argv[0] || workload->target.pids.count || workload->target.tids.count)
		return NULL;
	SM_TRY(sm_launch_prepare(workload->argv, launch));
	workload->argv = launch->argv.items;
	workload->environment = launch->environment.items;
	return NULL;
}

struct sm_error *sm_record_open(const struct sm_record_job *job, struct sm_supervisor *supervisor,
				struct sm_record_session *session)
{
	struct sm_workload_opts workload = job->workload;
	struct sm_plan_opts wanted = { .events = job->opts.events,
				       .definitions = job->metrics.definitions,
				       .selected = job->metrics.selected };

	if (job->opts.is_temporary && (job->opts.bundle || job->opts.kcore))
		return sm_error_new(SM_ERROR_USAGE, "%s needs a recording that is kept",
				    job->opts.bundle ? "--bundle" : "--kcore");
	if (sm_is_standard_output(job->path) && workload.output == SM_OUTPUT_KEPT)
		workload.output = SM_OUTPUT_TO_STDERR;
	SM_TRY(sm_host_new(sm_kernel_host(), &job->metrics.paths, &session->host));
	session->request = (struct sm_record_request){ .pmus = session->host->pmus,
						       .resolver = &session->host->resolver,
						       .opts = &job->opts,
						       .has_metrics = wanted.definitions.count || wanted.selected.count,
						       .program = workload.argv ? workload.argv[0] : NULL,
						       .notes = &session->notes,
						       .listener = job->listener };
	if (session->request.has_metrics)
		SM_TRY(sm_plan_recording(session->host, &wanted, &session->notes, &session->request.metric_events,
					 &session->request.metrics_need_waiting));
	if (!job->no_runtime_setup)
		SM_TRY(set_up_runtimes(&workload, &session->runtimes.launch));
	SM_TRY(sm_workload_new(&workload, supervisor, &session->workload));
	session->request.target = sm_workload_target(session->workload);
	sm_target_describe(&job->workload, session->request.target, &session->target);
	SM_TRY(sm_buf_check(&session->target));
	if (session->request.target->closed_processes)
		SM_TRY(sm_warn(&session->notes,
			       "%zu of the processes are not yours to record, and are left out; sudo avoids that",
			       session->request.target->closed_processes));
	SM_TRY(sm_recorder_new(&session->request, job->path, &session->recorder));
	return sm_runtimes_begin(&session->runtimes, &session->request, sm_recorder_binaries(session->recorder));
}

static struct sm_error *enable(struct sm_record_session *session)
{
	SM_TRY(sm_recorder_enable(session->recorder));
	session->times_before = sm_target_times(session->request.target);
	return NULL;
}

static uint64_t nanoseconds_of(struct timeval time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

static struct sm_run_facts facts_of(const struct sm_record_session *session)
{
	const struct sm_workload_result *result = sm_workload_result(session->workload);
	struct sm_proc_times before = session->times_before, now = sm_target_times(session->request.target);

	if (result->ended_by_itself && session->request.target->kind == SM_TARGET_COMMAND)
		now = (struct sm_proc_times){ nanoseconds_of(result->usage.ru_utime),
					      nanoseconds_of(result->usage.ru_stime) };
	return (struct sm_run_facts){ result->enabled_at,
				      result->elapsed_ns ? result->enabled_at + result->elapsed_ns : sm_monotonic_ns(),
				      now.user_ns - SM_MIN(now.user_ns, before.user_ns),
				      now.kernel_ns - SM_MIN(now.kernel_ns, before.kernel_ns),
				      result->ended_by_itself,
				      sm_buf_text(&session->target) };
}

/* Lets the command start; if it cannot, an earlier recording stays as it is. */
static struct sm_error *begin(struct sm_record_session *session, enum sm_wake *wake)
{
	SM_TRY(sm_workload_wait(session->workload, 0, wake));
	if (*wake == SM_WAKE_ENABLE) {
		SM_TRY(enable(session));
		SM_TRY(sm_workload_wait(session->workload, 0, wake));
	}
	return sm_recorder_publish(session->recorder);
}

static struct sm_error *follow(struct sm_record_session *session, volatile sig_atomic_t *wants_snapshot,
			       enum sm_wake wake)
{
	while (wake != SM_WAKE_DONE) {
		if (wake == SM_WAKE_ENABLE)
			SM_TRY(enable(session));
		SM_TRY(sm_recorder_work(session->recorder, sm_workload_fd(session->workload)));
		SM_TRY(sm_runtimes_watch(&session->runtimes));
		if (*wants_snapshot) {
			*wants_snapshot = 0;
			SM_TRY(sm_recorder_snapshot(session->recorder));
		}
		SM_TRY(sm_workload_wait(session->workload, 0, &wake));
	}
	return NULL;
}

struct sm_error *sm_record_run(struct sm_record_session *session, volatile sig_atomic_t *wants_snapshot,
			       struct sm_workload_result *result, struct sm_warnings *about_command)
{
	enum sm_wake wake;

	SM_TRY(begin(session, &wake));

	SM_AUTO(sm_error) *stopped = follow(session, wants_snapshot, wake);
	struct sm_run_facts facts = facts_of(session);
	SM_AUTO(sm_error) *unfinished = sm_recorder_finish(session->recorder, &facts, &session->summary);
	size_t living = session->summary.living_processes;
	SM_TRY(sm_workload_finish(session->workload, result, about_command));
	if (stopped || unfinished)
		return unfinished ? SM_TAKE(unfinished) : SM_TAKE(stopped);
	SM_TRY(sm_runtimes_finish(&session->runtimes, result->status > 0 && !result->interrupted));
	SM_TRY(sm_recorder_keep_jit_files(session->recorder));
	if (result->signal && !result->interrupted)
		SM_TRY(sm_warn(about_command, "the command was killed by signal %d (%s)", result->signal,
			       strsignal(result->signal)));
	if (!living || !result->ended_by_itself || session->request.target->kind != SM_TARGET_COMMAND)
		return NULL;
	return sm_warn(about_command,
		       "the recording ended with the command, which left %zu %s running; to record %s, keep the "
		       "command in the foreground, have it wait, or attach with -p",
		       living, living > 1 ? "processes" : "process", living > 1 ? "them" : "it");
}

void sm_record_session_clear(struct sm_record_session *session)
{
	sm_recorder_free(session->recorder);
	sm_workload_free(session->workload);
	sm_runtimes_clear(&session->runtimes);
	sm_vec_clear(&session->request.metric_events);
	sm_buf_clear(&session->target);
	sm_warnings_clear(&session->notes);
	sm_host_free(session->host);
}
