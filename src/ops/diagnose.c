#include "ops/diagnose.h"

#include "import/load.h"
#include "pmu/count/plan.h"
#include "record/memory.h"

struct doctor {
	const struct sm_diagnose_job *job;
	struct sm_diagnosed *out;
	struct sm_host *host;
	bool has_cycles;
	sm_names metrics; /* of the next run */
	bool may_repeat;
};

static void doctor_clear(struct doctor *doctor)
{
	sm_vec_clear(&doctor->metrics);
	sm_host_free(doctor->host);
}

static bool can_record(const struct doctor *doctor, struct sm_plan_opts wanted)
{
	SM_SCOPED(sm_warnings) unsaid = { 0 };
	SM_AUTO_FREE sm_names events = { 0 };
	bool needs_waiting;
	SM_AUTO(sm_error) *lack = sm_plan_recording(doctor->host, &wanted, &unsaid, &events, &needs_waiting);

	return !lack;
}

static struct sm_error *want(struct doctor *doctor, const char *metric)
{
	return can_record(doctor, (struct sm_plan_opts){ .selected = { &metric, 1 } })
		       ? sm_vec_push(&doctor->metrics, metric)
		       : NULL;
}

static struct sm_error *want_children(struct doctor *doctor, enum sm_topdown parent)
{
	size_t before = doctor->metrics.count;

	if (sm_topdown_part_of(parent) != SM_TMA_NONE)
		SM_TRY(want(doctor, sm_topdown_nodes[sm_topdown_part_of(parent)].name));
	for (enum sm_topdown node = 0, end = doctor->metrics.count > before ? 0 : SM_TMA_COUNT; node < end; node++)
		if (sm_topdown_nodes[node].parent == parent && node != SM_TMA_SMT_CONTENTION &&
		    !sm_topdown_is_part(node))
			SM_TRY(want(doctor, sm_topdown_nodes[node].name));
	return NULL;
}

static double own_cpu_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static struct sm_error *add_names(sm_names *to, const sm_names *names)
{
	sm_vec_each (name, names)
		SM_TRY(sm_vec_push(to, *name));
	return NULL;
}

/* AMD's count of back-end stalls is of the instruction fetch, and says nothing of what the back end waits for. */
static struct sm_error *want_first(struct doctor *doctor)
{
	SM_TRY(want_children(doctor, SM_TMA_NONE));
	if (doctor->metrics.count) {
		for (enum sm_topdown node = 0; doctor->job->most_runs == 1 && node <= SM_TMA_RETIRING; node++)
			SM_TRY(want_children(doctor, node));
		return NULL;
	}
	for (const char *const *name = sm_rough_metrics; *name; name++)
		if (doctor->host->catalog->cpu.vendor != SM_VENDOR_AMD || !strstr(*name, "backend"))
			SM_TRY(want(doctor, *name));
	return NULL;
}

static struct sm_error *run_first(struct doctor *doctor)
{
	const struct sm_diagnose_job *job = doctor->job;
	struct sm_record_job record = job->record;
	struct sm_load_opts load = job->load;
	struct sm_diagnosis *diagnosis = &doctor->out->diagnosis;
	SM_AUTO_FREE sm_names events = { 0 };
	struct sm_workload_result result;
	const char *path;

	SM_TRY(doctor->has_cycles ? want_first(doctor) : NULL);
	SM_TRY(add_names(&doctor->metrics, &record.metrics.selected));
	SM_TRY(sm_vec_push(&events, doctor->has_cycles ? "cycles,page-faults" : "cpu-clock,page-faults"));
	SM_TRY(add_names(&events, &record.opts.events));
	record.opts.events = events;
	record.opts.off_cpu = record.opts.off_cpu ?: SM_OFF_CPU_IF_POSSIBLE;
	record.metrics.selected = doctor->metrics;

	double before = own_cpu_ns();
	SM_TRY(job->run(job->context, record, diagnosis->runs++, NULL, &path, &result));

	double recorder_ns = own_cpu_ns() - before;
	doctor->out->status = result.status;
	doctor->may_repeat = !result.status && !result.interrupted;
	load.detail = SM_DETAIL_LINE;
	load.exact_totals = load.may_lack_data = true;
	load.data_rows = record.opts.memory ? SM_DATA_NAMES : SM_DATA_NONE;
	SM_TRY(sm_load(&path, 1, &load, &doctor->out->profile));
	return sm_diagnosis_begin(diagnosis, doctor->out->profile, recorder_ns);
}

static struct sm_error *measure_again(struct doctor *doctor, const char *purpose, bool samples_memory)
{
	const struct sm_diagnose_job *job = doctor->job;
	struct sm_record_job record = job->record;
	struct sm_load_opts load = job->load;
	SM_AUTO(sm_profile) *profile = NULL;
	struct sm_workload_result result;
	const char *path;

	record.opts.events = (sm_names){ (const char *[]){ "cycles" }, doctor->metrics.count > 0 };
	record.opts.off_cpu = SM_OFF_CPU_OFF;
	record.opts.memory = samples_memory;
	record.metrics = (struct sm_metric_opts){ .selected = doctor->metrics, .paths = record.metrics.paths };
	SM_TRY(job->run(job->context, record, doctor->out->diagnosis.runs++, purpose, &path, &result));
	doctor->may_repeat = !result.status && !result.interrupted;
	if (result.status && !result.interrupted)
		return sm_error_new(SM_ERROR_USAGE, "the command ended with status %d", result.status);
	load.may_lack_data = true;
	load.data_rows = samples_memory ? SM_DATA_NAMES : SM_DATA_NONE;
	SM_TRY(sm_load(&path, 1, &load, &profile));
	return sm_diagnosis_measure(&doctor->out->diagnosis, profile);
}

static unsigned runs_left(const struct doctor *doctor)
{
	return doctor->may_repeat ? doctor->job->most_runs - doctor->out->diagnosis.runs : 0;
}

/* What the earlier runs found still holds if this one fails. */
static struct sm_error *run_again(struct doctor *doctor, const char *purpose, bool samples_memory)
{
	if (!runs_left(doctor) || (!doctor->metrics.count && !samples_memory))
		return NULL;

	SM_AUTO(sm_error) *error = measure_again(doctor, purpose, samples_memory);
	doctor->metrics.count = 0;
	doctor->may_repeat &= !error;
	return error ? sm_warn(&doctor->out->diagnosis.warnings, "The run for %s is left out: %s", purpose,
			       sm_error_message(error))
		     : NULL;
}

static struct sm_error *want_if_open(struct doctor *doctor, enum sm_topdown node)
{
	return sm_diagnosis_open_stake(&doctor->out->diagnosis, node) > 0 ? want_children(doctor, node) : NULL;
}

/* The back end has the most events, and gets a run of its own if there are runs to spare. */
static struct sm_error *drill_down(struct doctor *doctor)
{
	const struct sm_diagnosis *diagnosis = &doctor->out->diagnosis;

	doctor->metrics.count = 0;
	SM_TRY(want_if_open(doctor, SM_TMA_BACKEND));
	if (runs_left(doctor) > 2)
		SM_TRY(run_again(doctor, "the back end", false));
	SM_TRY(want_if_open(doctor, SM_TMA_FRONTEND));
	SM_TRY(want_if_open(doctor, SM_TMA_BAD_SPECULATION));
	SM_TRY(want_if_open(doctor, SM_TMA_RETIRING));
	SM_TRY(run_again(doctor, "level 2", false));
	if (!(sm_diagnosis_open_stake(diagnosis, SM_TMA_MEMORY) > 0))
		return NULL;

	bool wants_data = sm_memory_sampler(doctor->host->pmus) && !doctor->job->record.opts.memory;
	SM_TRY(want_children(doctor, SM_TMA_MEMORY));
	if (runs_left(doctor) > 1)
		SM_TRY(run_again(doctor, "the levels of memory", false));
	return run_again(doctor, "memory", wants_data);
}

struct sm_error *sm_diagnose(const struct sm_diagnose_job *job, struct sm_diagnosed *out)
{
	SM_SCOPED(doctor) doctor = { job, out };

	SM_TRY(sm_host_new(sm_kernel_host(), &job->record.metrics.paths, &doctor.host));
	doctor.has_cycles = can_record(&doctor, (struct sm_plan_opts){ .selected = { (const char *[]){ "ipc" }, 1 } });
	SM_TRY(run_first(&doctor));
	return out->diagnosis.has_counters ? drill_down(&doctor) : NULL;
}

void sm_diagnosed_clear(struct sm_diagnosed *diagnosed)
{
	sm_diagnosis_clear(&diagnosed->diagnosis);
	sm_profile_free(diagnosed->profile);
}
