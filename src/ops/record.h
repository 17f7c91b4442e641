/* From a command, or something that runs already, to a finished perf.data. */
#pragma once

#include <signal.h>

#include "analysis/metrics.h"
#include "ops/runtimes.h"
#include "ops/target_facts.h"
#include "record/recorder.h"

enum { SM_HIGHEST_ZSTD_LEVEL = 22 };
#define SM_LARGEST_BUFFER (1ULL << 32)

/** By enum sm_sampling, and then NULL. */
extern const char *const sm_sampling_names[];

/** Parses pages, or bytes with a unit; and "SIZE[,AUX]" of those into a struct sm_record_opts. */
struct sm_error *sm_record_parse_size(uint64_t *bytes, const char *value);
struct sm_error *sm_record_parse_buffers(void *field, const char *value);

/** Zero means the default. Everything is borrowed. */
struct sm_record_job {
	const char *path;
	struct sm_record_opts opts;
	struct sm_workload_opts workload;
	struct sm_metric_opts metrics; /* what these need is recorded too */
	bool no_runtime_setup;	       /* start the command as it is */
	struct sm_record_listener listener;
};

struct sm_record_session {
	struct sm_host *host;
	struct sm_record_request request;
	struct sm_workload *workload;
	struct sm_recorder *recorder;
	struct sm_runtimes runtimes;
	struct sm_buf target;		   /* in words */
	struct sm_proc_times times_before; /* of the target, when the events were enabled */
	struct sm_warnings notes;	   /* fallbacks, and what was lost */
	struct sm_record_summary summary;
};

/** Fills the zeroed @session: opens the events, and holds the command back. @job and @supervisor outlive it. */
struct sm_error *sm_record_open(const struct sm_record_job *job, struct sm_supervisor *supervisor,
				struct sm_record_session *session);

/** Records to the end. Setting *@wants_snapshot saves the newest trace. A command that fails is no error. */
struct sm_error *sm_record_run(struct sm_record_session *session, volatile sig_atomic_t *wants_snapshot,
			       struct sm_workload_result *result, struct sm_warnings *about_command);

void sm_record_session_clear(struct sm_record_session *session);
