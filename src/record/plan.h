/* What to ask the kernel for: which events, how they are grouped, and which of them sample. */
#pragma once

#include "base/intern.h"
#include "base/warnings.h"
#include "perfdata/encode.h"
#include "pmu/group.h"
#include "pmu/target.h"
#include "record/options.h"

/** Gets all that goes into the file but its totals, as whole records; and now and then none. */
struct sm_record_listener {
	struct sm_error *(*take)(void *context, const void *records, size_t size);
	void *context;
};

/** Everything is borrowed, and must outlive what is made from it. */
struct sm_record_request {
	const struct sm_pmus *pmus;
	const struct sm_event_resolver *resolver; /* may be NULL */
	const struct sm_record_opts *opts;
	sm_names metric_events; /* what metrics need besides `opts->events` */
	bool metrics_need_waiting;
	bool has_metrics; /* some were asked for, so no event may stand in for another */
	const struct sm_target *target;
	const char *program;		    /* that SM_TARGET_COMMAND will run; may be NULL */
	struct sm_warnings *notes;	    /* gets each fallback, and what was lost */
	struct sm_record_listener listener; /* optional */
};

/** The fields that tell a record's event, thread, time and CPU. Samples and all other records have them. */
#define SM_RECORD_STAMP \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)

enum sm_tracing { SM_TRACE_NONE, SM_TRACE_ALL, SM_TRACE_SNAPSHOTS, SM_TRACE_IN_SAMPLES };

/** The place of a processor trace among the events. */
enum { SM_TRACE_EVENT = 0 };

struct sm_record_plan {
	/** Each `attr` is ready to open. In a group with `sample_read` one event samples, and the rest are read. */
	struct sm_event_list events;
	struct perf_event_attr tracking;     /* a dummy event that reports maps, names and tasks */
	uint32_t fault_event;		     /* the page-fault event, if we gave it a fixed period; else SM_NONE */
	struct perf_event_attr early_faults; /* the same in frequency mode, which samples while faults are few */
	bool user_only;			     /* no event sees the kernel */
	bool attaches; /* new threads cannot inherit a group that is read, so the recorder opens it for each */
	struct sm_stack_opts stacks; /* as asked for, or what stands in for a default that would not work */
	bool copies_stacks;
	bool unwinds;			      /* some of those copies are unwound while recording */
	unsigned ring_lasts_ms;		      /* with such copies, roughly; else 0 */
	bool waits;			      /* time off the CPU is recorded too */
	struct perf_event_attr switch_stacks; /* then copies a stack at each switch, if it has a period */
	uint64_t clock_offset;		      /* of our time namespace, which the kernel's records do not have */
	enum sm_tracing tracing;
	uint64_t most_samples; /* the kernel's limit on samples a second */
};

/** By the clock of the records. */
static inline uint64_t sm_plan_now(const struct sm_record_plan *plan)
{
	return sm_monotonic_ns() - plan->clock_offset;
}

/** Ends a record that the recorder wrote itself, of the event @id. Its time of 0 puts it before the kernel's. */
static inline void sm_record_end(const struct sm_record_plan *plan, struct sm_buf *out, size_t start, uint64_t id,
				 struct sm_thread_id thread)
{
	struct sm_perf_stamp stamp = { .pid = thread.pid, .tid = thread.tid, .id = id, .stream_id = id };

	sm_perf_put_trailer(out, &plan->tracking, &stamp);
	sm_perf_end_record(out, start);
}

/** Whether a group that is read with each sample can follow new threads, as from Linux 6.12. */
bool sm_kernel_inherits_reads(const struct sm_kernel *kernel);
