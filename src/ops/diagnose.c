#include "ops/diagnose.h"

#include "base/clock.h"
#include "import/load.h"
#include "pmu/count/plan.h"
#include "pmu/group.h"
#include "record/memory.h"

struct doctor {
	const struct sm_diagnose_job *job;
	struct sm_diagnosed *out;
	struct sm_host *host;
	bool has_cycles;
	sm_names wanted, metrics; /* those that wait for a run, and those of the next */
	bool may_repeat;
};

static void doctor_clear(struct doctor *doctor)
{
	sm_vec_clear(&doctor->wanted);
	sm_vec_clear(&doctor->metrics);
	sm_host_free(doctor->host);
}

/* Sets @events to what the metrics need besides cycles. */
static struct sm_error *plan(const struct doctor *doctor, sm_names metrics, sm_names *events)
{
	SM_SCOPED(sm_warnings) unsaid = { 0 };
	bool needs_waiting;

	return sm_plan_recording(
		doctor->host,
		&(struct sm_plan_opts){ .events = { (const char *[]){ "cycles" }, 1 }, .selected = metrics }, &unsaid,
		events, &needs_waiting);
}

static bool can_record(const struct doctor *doctor, const char *metric)
{
	SM_AUTO_FREE sm_names events = { 0 };
	SM_AUTO(sm_error) *lack = plan(doctor, (sm_names){ &metric, 1 }, &events);

	return !lack;
}

/* Whether each core type has a counter for every event of @metrics. */
static struct sm_error *check_fit(const struct doctor *doctor, sm_names metrics, bool *fits)
{
	const struct sm_pmus *pmus = doctor->host->pmus;
	SM_SCOPED(sm_event_list) list = { 0 };
	SM_AUTO_FREE sm_names events = { 0 };

	SM_TRY(plan(doctor, metrics, &events) ?: sm_vec_push(&events, "cycles"));
	sm_vec_each (text, &events)
		SM_TRY(sm_events_parse(pmus, &doctor->host->resolver, *text, &list));
	sm_vec_each (spec, &list.specs)
		spec->attr.exclude_kernel = spec->attr.exclude_hv = 1;
	*fits = true;
	for (const struct sm_pmu *core = pmus->list.items; core < pmus->list.items + pmus->core_count; core++)
		*fits &= sm_group_fits_core(pmus, &list, core, SIZE_MAX);
	return NULL;
}

/*
 * Moves wanted metrics to the next run: all, or the first and those that fit beside it. Counters that take turns can
 * fall in step with a program's phases, which is worse than another run.
 */
static struct sm_error *choose_metrics(struct doctor *doctor, bool takes_all)
{
	size_t left = 0;

	doctor->metrics.count = 0;
	sm_vec_each (metric, &doctor->wanted) {
		bool fits = takes_all || !doctor->metrics.count;

		SM_TRY(sm_vec_push(&doctor->metrics, *metric));
		SM_TRY(fits ? NULL : check_fit(doctor, doctor->metrics, &fits));
		doctor->metrics.count -= !fits;
		doctor->wanted.items[left] = *metric;
		left += !fits;
	}
	doctor->wanted.count = left;
	return NULL;
}

static struct sm_error *want(struct doctor *doctor, const char *metric)
{
	return can_record(doctor, metric) ? sm_vec_push(&doctor->wanted, metric) : NULL;
}

static unsigned runs_left(const struct doctor *doctor)
{
	return doctor->may_repeat ? doctor->job->most_runs - doctor->out->diagnosis.runs : 0;
}

static struct sm_error *want_children(struct doctor *doctor, enum sm_topdown parent)
{
	for (enum sm_topdown node = 0; node < SM_TMA_COUNT; node++)
		if (sm_topdown_nodes[node].parent == parent && !sm_topdown_is_part(node))
			SM_TRY(want(doctor, sm_topdown_nodes[node].name));
	return NULL;
}

/* One child's part of a share of level 1, or that child itself, gives the other too. */
static struct sm_error *want_split(struct doctor *doctor, enum sm_topdown parent)
{
	enum sm_topdown part = sm_topdown_part_of(parent);
	bool has_part = part != SM_TMA_NONE && can_record(doctor, sm_topdown_nodes[part].name);
	bool fits = true;

	if (part == SM_TMA_MEMORY_PART && runs_left(doctor) > 1 &&
	    can_record(doctor, sm_topdown_nodes[SM_TMA_MEMORY_STALLS].name))
		SM_TRY(check_fit(doctor, (sm_names){ (const char *[]){ sm_topdown_nodes[part].name }, 1 }, &fits));
	for (enum sm_topdown term = SM_TMA_MEMORY_STALLS; !fits && term < SM_TMA_COUNT; term++)
		SM_TRY(want(doctor, sm_topdown_nodes[term].name));
	if (!fits)
		return NULL;
	return want(doctor, sm_topdown_nodes[has_part ? part : sm_topdown_first_child(parent)].name);
}

static double own_cpu_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return (double)sm_timespec_ns(time);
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
	static const enum sm_topdown order[] = { SM_TMA_BAD_SPECULATION, SM_TMA_RETIRING, SM_TMA_FRONTEND,
						 SM_TMA_BACKEND };

	for (size_t i = 0; i < SM_COUNT(order); i++)
		SM_TRY(want(doctor, sm_topdown_nodes[order[i]].name));
	if (doctor->wanted.count) {
		for (enum sm_topdown node = 0; doctor->job->most_runs == 1 && node <= SM_TMA_RETIRING; node++)
			SM_TRY(want_split(doctor, node));
		return choose_metrics(doctor, doctor->job->most_runs <= 2);
	}
	for (const char *const *name = sm_rough_metrics; *name; name++)
		if (doctor->host->catalog->cpu.vendor != SM_VENDOR_AMD || !strstr(*name, "backend"))
			SM_TRY(want(doctor, *name));
	return choose_metrics(doctor, true);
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
	load.timeline = false;
	load.may_lack_data = true;
	load.data_rows = samples_memory ? SM_DATA_NAMES : SM_DATA_NONE;
	SM_TRY(sm_load(&path, 1, &load, &profile));
	return sm_diagnosis_measure(&doctor->out->diagnosis, profile);
}

/* What the earlier runs found still holds if this one fails. */
static struct sm_error *run_again(struct doctor *doctor, const char *purpose, bool takes_all, bool samples_memory)
{
	if (!runs_left(doctor) || (!doctor->wanted.count && !samples_memory))
		return NULL;
	SM_TRY(choose_metrics(doctor, takes_all || runs_left(doctor) == 1));

	SM_AUTO(sm_error) *error = measure_again(doctor, purpose, samples_memory);
	doctor->may_repeat &= !error;
	return error ? sm_warn(&doctor->out->diagnosis.warnings, "The run for %s is left out: %s", purpose,
			       sm_error_message(error))
		     : NULL;
}

static struct sm_error *drill_down(struct doctor *doctor)
{
	static const enum sm_topdown losses[] = { SM_TMA_BACKEND, SM_TMA_FRONTEND, SM_TMA_BAD_SPECULATION,
						  SM_TMA_RETIRING };
	const struct sm_diagnosis *diagnosis = &doctor->out->diagnosis;

	/* Where level 1 takes two runs, the back end is what the others leave. */
	doctor->wanted.count -=
		doctor->wanted.count > 1 && sm_topdown_find(sm_vec_last(&doctor->wanted)) == SM_TMA_BACKEND;
	SM_TRY(run_again(doctor, "the rest of level 1", true, false));
	for (size_t i = 0; i < SM_COUNT(losses); i++)
		SM_TRY(sm_diagnosis_open_stake(diagnosis, losses[i]) > 0 ? want_split(doctor, losses[i]) : NULL);
	while (doctor->wanted.count && runs_left(doctor))
		SM_TRY(run_again(doctor, "level 2", false, false));
	if (!(sm_diagnosis_open_stake(diagnosis, SM_TMA_MEMORY) > 0))
		return NULL;

	bool wants_data = sm_memory_sampler(doctor->host->pmus) && !doctor->job->record.opts.memory;
	SM_TRY(want_children(doctor, SM_TMA_MEMORY));
	if (runs_left(doctor) > 1)
		SM_TRY(run_again(doctor, "the levels of memory", true, false));
	return run_again(doctor, "memory", true, wants_data);
}

struct sm_error *sm_diagnose(const struct sm_diagnose_job *job, struct sm_diagnosed *out)
{
	SM_SCOPED(doctor) doctor = { job, out };

	SM_TRY(sm_host_new(sm_kernel_host(), &job->record.metrics.paths, &doctor.host));
	out->diagnosis.patterns = job->patterns;
	doctor.has_cycles = can_record(&doctor, "ipc");
	SM_TRY(run_first(&doctor));
	return out->diagnosis.has_counters ? drill_down(&doctor) : NULL;
}

void sm_diagnosed_clear(struct sm_diagnosed *diagnosed)
{
	sm_diagnosis_clear(&diagnosed->diagnosis);
	sm_profile_free(diagnosed->profile);
}
