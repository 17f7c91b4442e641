#include "verify/checks.h"

#include <errno.h>
#include <math.h>

#include "pmu/access.h"
#include "pmu/count/plan.h"
#include "terminal.h"
#include "verify/trial.h"
#include "verify/workloads.h"

/* A check passes unless it sets another outcome. */
struct finding {
	enum verify_outcome outcome;
	struct sm_buf detail;
};

static bool is_within(double measured, double expected, double tolerance)
{
	return fabs(measured / expected - 1) <= tolerance;
}

static void judge(struct finding *finding, double measured, double expected, double tolerance)
{
	double error = measured / expected - 1;

	sm_buf_printf(&finding->detail, " (%+.1f%%; within %.0f%% passes)", 100 * error, 100 * tolerance);
	if (!is_within(measured, expected, tolerance))
		finding->outcome = VERIFY_FAILED;
}

static struct sm_error *check_count(struct finding *finding, const char *event, double expected)
{
	double idle, busy;

	SM_TRY(verify_count("nothing", event, &idle));
	SM_TRY(verify_count("counted", event, &busy));
	sm_buf_printf(&finding->detail, "%.0f of %.0f", busy - idle, expected);
	judge(finding, busy - idle, expected, 0.02);
	return NULL;
}

static struct sm_error *count_faults(struct finding *finding)
{
	return check_count(finding, "page-faults", VERIFY_FAULTS);
}

static struct sm_error *count_instructions(struct finding *finding)
{
	return check_count(finding, "instructions:u", VERIFY_INSTRUCTIONS);
}

/* NULL if the event ran, and its samples stand for what it counted. */
static const char *fault_of(const struct verify_trial *trial, uint32_t index)
{
	enum { SURE_PERIODS = 20 };
	const struct sm_event *event = &trial->profile->events.items[index];
	uint64_t sampled = 0;

	sm_vec_each (cell, &trial->profile->cells)
		sampled += cell->event == index && cell->samples ? cell->value : 0;
	if (event->counted.enabled && !event->counted.running)
		return "never ran";
	if (event->counted.value < SURE_PERIODS * event->first_period ||
	    event->counted.running < trial->result.elapsed_ns / 10)
		return NULL;
	if (!event->samples && event->counted.value)
		return "counted, and gave no sample";
	return fabs((double)sampled - (double)event->counted.value) > 0.25 * (double)event->counted.value
		       ? "has samples that do not add up to its count"
		       : NULL;
}

static struct sm_error *check_all_sample(struct finding *finding, enum sm_sampling sampling,
					 const struct sm_metric_opts *metrics)
{
	SM_SCOPED(verify_trial) trial = { 0 };
	uint64_t samples = 0;

	SM_TRY(verify_record("mixed", NULL, (struct sm_record_opts){ .sampling = sampling }, metrics, &trial));
	for (uint32_t i = 0; i < trial.profile->events.count; i++) {
		const char *fault = fault_of(&trial, i);

		samples += trial.profile->events.items[i].samples;
		if (!fault)
			continue;
		sm_buf_printf(&finding->detail, "%s%s %s", finding->detail.size ? "; " : "",
			      trial.profile->events.items[i].name, fault);
		finding->outcome = VERIFY_FAILED;
	}
	if (!finding->detail.size)
		sm_buf_printf(&finding->detail, "%zu events, %llu samples", trial.profile->events.count,
			      (unsigned long long)samples);
	if (!samples)
		finding->outcome = VERIFY_FAILED;
	return NULL;
}

static struct sm_error *sample_defaults(struct finding *finding)
{
	return check_all_sample(finding, SM_SAMPLING_AUTO, NULL);
}

static struct sm_error *sample_with_leader(struct finding *finding)
{
	return check_all_sample(finding, SM_SAMPLING_LEADER, NULL);
}

static struct sm_error *sample_topdown(struct finding *finding)
{
	const struct sm_metric_opts metrics = { .selected = { (const char *[]){ "TopdownL1" }, 1 } };
	SM_AUTO(sm_host) *host = NULL;
	SM_AUTO(sm_plan) *plan = NULL;

	SM_TRY(sm_host_new(sm_kernel_host(), NULL, &host));

	SM_AUTO(sm_error) *unknown = sm_plan_new(host, &(struct sm_plan_opts){ .selected = metrics.selected }, &plan);
	if (!unknown)
		return check_all_sample(finding, SM_SAMPLING_AUTO, &metrics);
	finding->outcome = VERIFY_SKIPPED;
	sm_buf_puts(&finding->detail, "not built in for this CPU, or its events are missing");
	return NULL;
}

struct split {
	double ratio, tolerance;
};

static struct sm_error *measure_split(const char *workload, const char *event, const char *const functions[2],
				      struct split *split)
{
	SM_SCOPED(verify_trial) trial = { 0 };
	SM_AUTO_FREE char *base = strndup(event, strcspn(event, ":"));

	SM_TRY_ALLOC(base);
	SM_TRY(verify_record(workload, event, (struct sm_record_opts){ 0 }, NULL, &trial));

	struct sm_amount first = verify_amount(&trial, base, functions[0]),
			 second = verify_amount(&trial, base, functions[1]);

	split->ratio = (double)first.value / (double)second.value;
	/* A slow machine gets few samples in the time allowed. The tolerance is at least three standard errors. */
	split->tolerance =
		fmin(fmax(split->tolerance, 1.5 / sqrt((double)SM_MIN(first.samples, second.samples))), 0.25);
	return NULL;
}

/* One disturbed run is no fault of the machine, so a miss stands unless two more runs both agree. */
static struct sm_error *check_split(struct finding *finding, const char *workload, const char *event,
				    const char *const functions[2], double expected, double tolerance)
{
	struct split split;
	unsigned runs = 0, hits = 0;

	for (unsigned hits_needed = 1; hits < hits_needed;) {
		split = (struct split){ .tolerance = tolerance };
		SM_TRY(measure_split(workload, event, functions, &split));
		runs++;
		if (is_within(split.ratio, expected, split.tolerance))
			hits++;
		else if (runs == 1)
			hits_needed = 2;
		else
			break;
	}
	sm_buf_printf(&finding->detail, "%.3g to 1, where %.3g is true", split.ratio, expected);
	if (runs > 1)
		sm_buf_printf(&finding->detail, " (%u of %u runs agreed)", hits, runs);
	judge(finding, split.ratio, expected, split.tolerance);
	return NULL;
}

static struct sm_error *split_instructions(struct finding *finding)
{
	return check_split(finding, "phases", "instructions:u", (const char *const[]){ "verify_fast", "verify_slow" },
			   1, 0.05);
}

static struct sm_error *split_faults(struct finding *finding)
{
	return check_split(finding, "faults", "page-faults", (const char *const[]){ "verify_dense", "verify_sparse" },
			   VERIFY_FAULT_CONTRAST, 0.1);
}

static double milliseconds_of(struct timeval time)
{
	return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

static struct sm_error *add_up_short_threads(struct finding *finding)
{
	SM_SCOPED(verify_trial) trial = { 0 };

	SM_TRY(verify_record("threads", "cpu-clock", (struct sm_record_opts){ .frequency = 500 }, NULL, &trial));

	double shown = (double)verify_amount(&trial, "cpu-clock", NULL).value / 1e6;
	double used = milliseconds_of(trial.result.usage.ru_utime) + milliseconds_of(trial.result.usage.ru_stime);
	sm_buf_printf(&finding->detail, "%.0f of %.0f ms", shown, used);
	judge(finding, shown, used, 0.25); /* a thread still uses time after the kernel closes its counters */
	return NULL;
}

#define STACK_COPIES ((struct sm_record_opts){ .stacks = { .kind = SM_CALL_GRAPH_DWARF, .is_given = true } })

static struct sm_error *unwind_copies(struct finding *finding)
{
	SM_SCOPED(verify_trial) trial = { 0 };

	SM_TRY(verify_record("calls", "cycles:u", STACK_COPIES, NULL, &trial));

	uint64_t all = verify_amount(&trial, "", "verify_callee").samples, whole;
	sm_view_free(SM_TAKE(trial.functions));
	SM_TRY(sm_view_new(
		trial.profile,
		&(struct sm_view_opts){ .by = SM_BY_FUNCTION, .focus = { (const char *[]){ "verify_caller" }, 1 } },
		&trial.functions));
	whole = verify_amount(&trial, "", "verify_callee").samples;
	sm_buf_printf(&finding->detail, "%llu of %llu reach their caller", (unsigned long long)whole,
		      (unsigned long long)all);
	judge(finding, (double)whole, (double)all, 0.02);
	return NULL;
}

static struct sm_error *keep_environment_out(struct finding *finding)
{
	struct sm_record_opts opts = STACK_COPIES;
	SM_SCOPED(verify_trial) trial = { 0 };

	opts.stacks.size = 32768;
	SM_TRY(verify_record("nothing", "page-faults", opts, NULL, &trial));

	uint64_t samples = verify_amount(&trial, "", NULL).samples;
	sm_buf_printf(&finding->detail, "%s in %llu samples of a process that ends at once",
		      trial.holds_secret ? "found" : "none", (unsigned long long)samples);
	if (trial.holds_secret || !samples)
		finding->outcome = VERIFY_FAILED;
	return NULL;
}

static const struct {
	const char *name, *title;
	bool needs_pmu;
	struct sm_error *(*run)(struct finding *finding);
} checks[] = {
	{ "count_faults", "stat counts page faults", false, count_faults },
	{ "count_instructions", "stat counts instructions", true, count_instructions },
	{ "default_events", "Every default event samples", false, sample_defaults },
	{ "leader", "A leader's group runs", false, sample_with_leader },
	{ "topdown", "Every top-down event samples", true, sample_topdown },
	{ "split_instructions", "Instructions land in their phase", true, split_instructions },
	{ "split_faults", "Page faults land in their phase", false, split_faults },
	{ "short_threads", "Short threads add up", false, add_up_short_threads },
	{ "unwinding", "Stack copies unwind", false, unwind_copies },
	{ "environment", "Stack copies hold no environment", false, keep_environment_out },
};

static struct sm_error *run_check(size_t index, bool has_pmu, struct finding *finding)
{
	if (checks[index].needs_pmu && !has_pmu) {
		finding->outcome = VERIFY_SKIPPED;
		sm_buf_puts(&finding->detail, "no hardware counters");
		return NULL;
	}

	SM_AUTO(sm_error) *error = checks[index].run(finding);
	if (error && (sm_error_kind(error) == SM_ERROR_MEMORY || sm_error_errno(error) == EINTR))
		return SM_TAKE(error);
	if (error) {
		finding->outcome = VERIFY_FAILED;
		sm_buf_truncate(&finding->detail, 0);
		sm_buf_puts(&finding->detail, sm_error_message(error));
	}
	return NULL;
}

static void finding_clear(struct finding *finding)
{
	sm_buf_clear(&finding->detail);
}

struct sm_error *verify_all(const struct sm_pmus *pmus, struct verify_results *results)
{
	size_t count = SM_COUNT(checks);

	for (size_t i = 0; i < count; i++) {
		SM_SCOPED(finding) finding = { VERIFY_PASSED };

		cli_progress(NULL, "verifying", (double)i / (double)count);
		SM_TRY(run_check(i, pmus->core_count, &finding));

		const char *detail = sm_arena_strdup(&results->arena, sm_buf_text(&finding.detail));
		SM_TRY_ALLOC(detail);
		SM_TRY(sm_vec_push(&results->list,
				   (struct verify_result){ checks[i].name, checks[i].title, finding.outcome, detail }));
	}
	cli_progress_end();
	return NULL;
}

void verify_results_clear(struct verify_results *results)
{
	sm_vec_clear(&results->list);
	sm_arena_clear(&results->arena);
}
