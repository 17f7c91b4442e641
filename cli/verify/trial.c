#include "verify/trial.h"

#include <errno.h>
#include <math.h>

#include "base/file.h"
#include "import/load.h"
#include "pmu/count/counters.h"
#include "scratch.h"

#define COMMAND(workload) ((const char *const[]){ "/proc/self/exe", "doctor", "--workload", workload, NULL })

static struct sm_error *check_status(const char *workload, const struct sm_workload_result *result)
{
	if (result->interrupted)
		return sm_error_system(EINTR, "the workload %s", workload);
	return result->status
		       ? sm_error_new(SM_ERROR_SYSTEM, "the workload %s ended with status %d", workload, result->status)
		       : NULL;
}

struct sm_error *verify_record(const char *workload, const char *events, struct sm_record_opts opts,
			       const struct sm_metric_opts *metrics, struct verify_trial *trial)
{
	SM_SCOPED(cli_scratch) scratch = CLI_NO_SCRATCH;
	SM_SCOPED(sm_mapped) file = { 0 };
	struct cli_recording recording = { .job = { .opts = opts, .workload.argv = COMMAND(workload) },
					   .quiet = true,
					   .is_silent = true,
					   .said = &trial->notes };

	SM_TRY_ALLOC(!setenv("STACKMETER_DOCTOR", VERIFY_SECRET, true));
	SM_TRY(cli_scratch_make(&scratch));
	recording.job.path = scratch.path.data;
	recording.job.metrics = metrics ? *metrics : (struct sm_metric_opts){ 0 };
	recording.job.opts.events = (sm_names){ &events, events != NULL };
	recording.job.opts.no_cache = recording.job.opts.is_temporary = recording.job.opts.is_reported = true;
	SM_TRY(cli_record_to_file(&recording, &trial->result));
	SM_TRY(check_status(workload, &trial->result));
	SM_TRY(cli_scratch_disown(&scratch));
	SM_TRY(sm_file_map(scratch.path.data, &file));
	trial->holds_secret = memmem(file.bytes, file.size, VERIFY_SECRET, strlen(VERIFY_SECRET));
	SM_TRY(sm_load((const char *const[]){ scratch.path.data }, 1,
		       &(struct sm_load_opts){ .no_inline = true, .exact_totals = true }, &trial->profile));
	return sm_view_new(trial->profile, &(struct sm_view_opts){ .by = SM_BY_FUNCTION }, &trial->functions);
}

struct sm_amount verify_amount(const struct verify_trial *trial, const char *event, const char *function)
{
	const struct sm_view *view = trial->functions;
	struct sm_amount sum = { 0 };

	for (sm_row_id row = function ? 1 : SM_ALL; row < (function ? view->rows.count : 1); row++) {
		if (function && strcmp(sm_view_label(view, row)->name, function) != 0)
			continue;
		for (uint32_t i = 0; i < trial->profile->events.count; i++) {
			if (!strstr(trial->profile->events.items[i].name, event))
				continue;
			sum.value += sm_view_amount(view, row, SM_TOTAL, i).value;
			sum.samples += sm_view_amount(view, row, SM_TOTAL, i).samples;
		}
	}
	return sum;
}

void verify_trial_clear(struct verify_trial *trial)
{
	sm_view_free(trial->functions);
	sm_profile_free(trial->profile);
	sm_warnings_clear(&trial->notes);
}

struct sm_error *verify_count(const char *workload, const char *event, double *count)
{
	SM_AUTO(sm_host) *host = NULL;
	SM_AUTO(sm_plan) *plan = NULL;
	SM_SCOPED(cli_signals) signals = { 0 };
	SM_AUTO(sm_workload) *running = NULL;
	SM_AUTO(sm_counters) *counters = NULL;
	SM_SCOPED(sm_snapshot) snapshot = { 0 };
	struct sm_workload_result result;
	enum sm_wake wake;

	SM_TRY(sm_host_new(sm_kernel_host(), NULL, &host));
	SM_TRY(sm_plan_new(host, &(struct sm_plan_opts){ .events = { &event, 1 } }, &plan));
	SM_TRY(cli_signals_take(&signals));
	SM_TRY(sm_workload_new(&(struct sm_workload_opts){ COMMAND(workload) }, &signals.supervisor, &running));
	SM_TRY(sm_counters_open(plan, sm_workload_target(running), &counters));
	SM_TRY(sm_workload_wait(running, -1, &wake));
	SM_TRY(sm_counters_read(counters, &snapshot));
	SM_TRY(sm_workload_finish(running, &result, &plan->warnings));

	const struct sm_window whole = { counters, NULL, &snapshot, SM_EVERY, SM_EVERY };
	*count = NAN;
	sm_vec_each (place, &plan->shown) {
		double scaled = sm_window_event(&whole, *place).scaled;

		if (!isnan(scaled))
			*count = (isnan(*count) ? 0 : *count) + scaled;
	}
	return check_status(workload, &result);
}
