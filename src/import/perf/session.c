#include "import/perf/session.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"
#include "import/perf/columns.h"
#include "import/perf/origin.h"
#include "import/perf/scan.h"

static struct sm_error *check_fields(struct sm_session *session)
{
	uint64_t everywhere = UINT64_MAX, sampled = UINT64_MAX, anywhere = 0;
	bool stamped = true;

	sm_vec_each (event, &session->file->events) {
		everywhere &= event->attr.sample_type;
		stamped &= event->attr.sample_id_all;
		if (sm_columns_is_counter(event)) {
			sampled &= event->attr.sample_type;
			anywhere |= event->attr.sample_type;
		}
	}
	session->timed = stamped && everywhere & PERF_SAMPLE_TIME;
	session->reading->profile->has_call_paths = anywhere & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
	return sm_reading_require(session->reading,
				  (sampled & PERF_SAMPLE_TID ? SM_FIELD_PID | SM_FIELD_TID | SM_FIELD_THREAD_NAME : 0) |
					  (sampled & PERF_SAMPLE_CPU ? SM_FIELD_CPU : 0) |
					  (sampled & PERF_SAMPLE_TIME ? SM_FIELD_TIME : 0));
}

static struct sm_error *check_ids(const struct sm_session *session)
{
	const struct sm_perf_file *file = session->file;
	size_t sampling = 0;

	if (file->events.items[0].attr.sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_READ))
		return NULL;
	sm_vec_each (event, &file->events)
		sampling += sm_columns_is_counter(event) && event->attr.sample_period;
	if (sampling < 2)
		return NULL;
	return sm_warn(&session->reading->profile->warnings,
		       "%s: its samples do not say which of %zu events they belong to, so all are counted as %s.",
		       file->name, sampling, file->events.items[0].name);
}

static struct sm_error *new_symbolizer(struct sm_session *session)
{
	const struct sm_load_opts *opts = session->reading->opts;
	const struct sm_origin *origin = &session->reading->profile->origin;
	const struct perf_event_attr *attr = &session->file->events.items[0].attr;
	struct sm_symbolizer_opts symbols = {
		.symfs = opts->symfs,
		.kallsyms = opts->kallsyms,
		.build_id_dir = opts->build_id_dir,
		.recording = session->reading->input->path,
		.arch = origin->arch,
		.hostname = origin->hostname,
		.kernel_release = origin->kernel,
		.inlines = !opts->no_inline,
		.lines = opts->detail >= SM_DETAIL_LINE,
		.demangle = !opts->no_demangle,
		.monotonic_clock = attr->use_clockid && attr->clockid == CLOCK_MONOTONIC,
	};

	return sm_symbolizer_new(&symbols, &session->symbolizer);
}

static struct sm_error *open_trace(struct sm_session *session, bool for_script)
{
	struct sm_reading *reading = session->reading;
	struct sm_trace_opts opts = {
		.itrace = reading->opts->itrace,
		.for_script = for_script,
		.by_branch = reading->opts->by_branch,
		.recording = reading->input->path,
		.threads = reading->opts->threads,
		.by_time = reading->opts->filter.by_time,
		.from_time = reading->opts->filter.from_time,
		.to_time = reading->opts->filter.to_time,
	};

	if (reading->opts->no_itrace)
		return NULL;
	SM_TRY(sm_trace_open(session->file, session->machine, &opts, &reading->profile->warnings, &session->trace));
	reading->profile->paths_are_traced = session->trace && !reading->profile->has_call_paths;
	reading->profile->has_call_paths |= !!session->trace;
	return NULL;
}

static struct sm_error *prepare_unwinding(struct sm_session *session)
{
	enum { BYTES_FOR_A_PLACE = 4096 };
	bool has_registers = false;

	sm_vec_each (event, &session->file->events)
		has_registers |= event->attr.sample_regs_user;
	return sm_known_rules_new(has_registers ? session->size / BYTES_FOR_A_PLACE : 0, &session->known_rules);
}

static struct sm_error *check_precise_copies(const struct sm_session *session)
{
	struct sm_profile *profile = session->reading->profile;
	bool is_intel = profile->origin.cpuid && sm_starts_with(profile->origin.cpuid, "GenuineIntel");

	sm_vec_each (event, &session->file->events)
		if (is_intel && event->attr.precise_ip > 1 && event->attr.sample_type & PERF_SAMPLE_STACK_USER &&
		    !event->attr.exclude_user)
			return sm_warn(&profile->warnings,
				       "%s is precise (PEBS), so its samples have the registers from after their "
				       "instruction. A sample on a push, pop, call or return may get wrong callers, or "
				       "none. With --call-graph dwarf, record without the p or P modifier.",
				       event->name);
	return NULL;
}

/* Before Linux 6.12 a group that is read at each sample cannot be inherited, and perf does not say so. */
static struct sm_error *check_new_threads(const struct sm_session *session, const struct sm_perf_counters *counters)
{
	struct sm_profile *profile = session->reading->profile;

	if (!session->started.count || !counters->runs.count || counters->per_cpu || profile->origin.system_wide)
		return NULL;
	sm_vec_each (run, &counters->runs)
		if (session->file->events.items[run->leader].attr.inherit ||
		    counters->events.items[run->leader].has_counted ||
		    sm_map_get(&session->started, (uint32_t)run->tid, false))
			return NULL;
	return sm_warn(
		&profile->warnings,
		"The group of counters did not follow the threads and children that the program started (%zu), so "
		"their work is missing. Record with 'stackmeter record', or without :S.",
		(size_t)session->started.count);
}

struct sm_error *sm_session_open(struct sm_reading *reading, bool for_script, struct sm_session **out)
{
	SM_AUTO(sm_session) *session = calloc(1, sizeof(*session));
	SM_SCOPED(sm_perf_counters) counters = { 0 };

	SM_TRY_ALLOC(session);
	session->reading = reading;
	SM_TRY(sm_perf_open(reading->input, &reading->profile->warnings, &session->file));
	SM_TRY(sm_origin_read(session->file, reading->profile));
	SM_TRY(check_fields(session));
	SM_TRY(check_ids(session));
	SM_TRY(new_symbolizer(session));
	SM_TRY(sm_machine_new(&session->machine));
	SM_TRY(sm_scan(session, &counters));
	SM_TRY(check_new_threads(session, &counters));
	SM_TRY(check_precise_copies(session));
	SM_TRY(prepare_unwinding(session));
	SM_TRY(open_trace(session, for_script));
	if (for_script || !reading->opts->by_branch)
		SM_TRY(sm_columns_add(session, &counters));
	*out = SM_TAKE(session);
	return NULL;
}

static struct sm_error *warn_of_losses(const struct sm_session *session, struct sm_warnings *warnings)
{
	const struct sm_losses *losses = &session->losses;
	/* The two kinds of record can describe the same drops. */
	uint64_t lost = SM_MAX(losses->lost_records, losses->lost_samples);

	if (lost)
		SM_TRY(sm_warn(warnings,
			       "%" PRIu64
			       " samples were lost while recording, so totals are low and ratios may be skewed. "
			       "Record with a larger --mmap-pages or a lower rate.",
			       lost));
	if (losses->throttles)
		SM_TRY(sm_warn(warnings,
			       "The kernel throttled sampling %" PRIu64 " times, which leaves gaps and skews ratios. "
			       "Record at a lower rate (-F) or with a longer period (-c).",
			       losses->throttles));
	if (losses->unreadable)
		SM_TRY(sm_warn(warnings,
			       "%s: %" PRIu64 " records are damaged or belong to no known event, and were left out. "
			       "The first is at byte %" PRIu64 ".",
			       losses->unreadable_in, losses->unreadable, losses->unreadable_at));
	if (sm_input_was_cut(session->reading->input))
		SM_TRY(sm_warn(warnings, "%s: the compressed file is truncated. What it holds is shown.",
			       session->file->name));
	return NULL;
}

struct sm_error *sm_session_finish(struct sm_session *session)
{
	const struct sm_load_opts *opts = session->reading->opts;
	struct sm_warnings *warnings = &session->reading->profile->warnings;

	if (opts->visit_symbolizer)
		SM_TRY(opts->visit_symbolizer(opts->symbolizer_context, session->symbolizer,
					      session->reading->profile));
	SM_TRY(warn_of_losses(session, warnings));
	return sm_symbolizer_warn(session->symbolizer, warnings);
}

const char *sm_session_thread_name(const struct sm_session *session, int32_t tid, uint64_t moment,
				   char spare[static 16])
{
	const char *name = sm_machine_thread_name(session->machine, tid, moment);

	if (name || !tid)
		return name ? name : "swapper";
	snprintf(spare, 16, ":%d", tid);
	return spare;
}

void sm_session_free(struct sm_session *session)
{
	if (!session)
		return;
	sm_trace_free(session->trace);
	sm_known_rules_free(session->known_rules);
	sm_machine_free(session->machine);
	sm_symbolizer_free(session->symbolizer);
	sm_perf_file_free(session->file);
	sm_vec_clear(&session->chunks);
	sm_vec_clear(&session->seeds);
	sm_vec_clear(&session->columns);
	sm_map_clear(&session->deferred);
	sm_map_clear(&session->started);
	sm_vec_clear(&session->remainders);
	free(session);
}
