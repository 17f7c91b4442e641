#include "import/perf/open.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"
#include "import/perf/columns.h"
#include "import/perf/elapsed.h"
#include "import/perf/memory.h"
#include "import/perf/origin.h"
#include "import/perf/scan.h"
#include "import/perf/switches.h"
#include "spe/expand.h"

static struct sm_error *check_fields(struct sm_session *session)
{
	uint64_t sampled = UINT64_MAX, anywhere = 0;

	sm_vec_each (event, &session->file->header.events) {
		uint64_t in_payload = sm_perf_is_perfs_off_cpu(event) ? PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN : 0;

		session->reading->profile->paths_are_traced |=
			sm_perf_was_unwound(&event->attr) && !sm_perf_waiting(event);
		if (sm_perf_is_counter(event)) {
			sampled &= event->attr.sample_type | in_payload;
			anywhere |= event->attr.sample_type | in_payload;
		}
	}
	session->reading->profile->has_call_paths = anywhere & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
	session->reading->profile->lacks_callers = session->reading->opts->without_callers;
	return sm_reading_require(session->reading,
				  (sampled & PERF_SAMPLE_TID ? SM_FIELD_PID | SM_FIELD_TID | SM_FIELD_THREAD_NAME : 0) |
					  (sampled & PERF_SAMPLE_CPU ? SM_FIELD_CPU : 0) |
					  (sampled & PERF_SAMPLE_TIME ? SM_FIELD_TIME : 0));
}

static struct sm_error *check_ids(const struct sm_session *session)
{
	const struct sm_perf_file *file = session->file;
	size_t sampling = 0;

	if (file->header.events.items[0].attr.sample_type &
	    (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_READ))
		return NULL;
	sm_vec_each (event, &file->header.events)
		sampling += sm_perf_is_counter(event) && event->attr.sample_period;
	if (sampling < 2)
		return NULL;
	return sm_warn(&session->reading->profile->warnings,
		       "%s: its samples do not say which of %zu events they belong to, so all are counted as %s.",
		       file->header.name, sampling, file->header.events.items[0].name);
}

static struct sm_error *expand_spe(struct sm_session *session)
{
	const struct sm_load_opts *opts = session->reading->opts;
	struct sm_itrace itrace;
	char letters[sizeof(itrace.of_spe) + 2];

	if (opts->no_itrace)
		return NULL;
	SM_TRY(sm_itrace_parse(opts->itrace ?: "", &itrace));
	snprintf(letters, sizeof(letters), "%s%s%s", itrace.of_spe, itrace.branches ? "b" : "",
		 itrace.instructions ? "i" : "");
	return sm_spe_expand(session->file,
			     *letters			    ? letters
			     : sm_load_needs_accesses(opts) ? "M"
							    : NULL,
			     &session->reading->profile->warnings);
}

static struct sm_error *new_stream(struct sm_session *session, bool for_script)
{
	const struct sm_load_opts *opts = session->reading->opts;
	bool wants_names = opts->data_rows == SM_DATA_NAMES || opts->data_rows == SM_DATA_LINES ||
			   opts->filter.touched.count || (for_script && opts->names_data);
	bool names_data = wants_names && sm_session_may_access(session);
	const struct sm_origin *origin = &session->reading->profile->origin;
	const struct perf_event_attr *attr = &session->file->header.events.items[0].attr;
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
		.variables = names_data || opts->detail == SM_DETAIL_ADDRESS,
		.monotonic_clock = attr->use_clockid && attr->clockid == CLOCK_MONOTONIC,
	};
	struct sm_stream_opts stream = {
		&session->file->header,
		session->reading->profile,
		symbols,
		opts->filter,
		opts->detail,
		opts->by_cpu,
		.names_data = names_data,
		.without_callers = opts->without_callers,
	};

	sm_vec_each (segment, &session->file->segments)
		stream.size += sm_cursor_left(&segment->records);
	return sm_stream_new(&stream, &session->stream);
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
	SM_TRY(sm_trace_open(session->file, session->stream->machine, &opts, &reading->profile->warnings,
			     &session->trace));
	reading->profile->paths_are_traced |= session->trace && !reading->profile->has_call_paths;
	reading->profile->has_call_paths |= !!session->trace;
	session->stream->is_traced = session->trace;
	return NULL;
}

static struct sm_error *check_precise_copies(const struct sm_session *session)
{
	struct sm_profile *profile = session->reading->profile;
	bool is_intel = profile->origin.cpuid && sm_starts_with(profile->origin.cpuid, "GenuineIntel");

	sm_vec_each (event, &session->file->header.events)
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

	if (!session->stream->started.count || !counters->runs.count || counters->per_cpu ||
	    profile->origin.system_wide)
		return NULL;
	sm_vec_each (run, &counters->runs)
		if (session->file->header.events.items[run->leader].attr.inherit ||
		    counters->events.items[run->leader].has_counted ||
		    sm_map_get(&session->stream->started, (uint32_t)run->tid, false))
			return NULL;
	return sm_warn(
		&profile->warnings,
		"The group of counters did not follow the threads and children that the program started (%zu), so "
		"their work is missing. Record with 'stackmeter record', or without :S.",
		(size_t)session->stream->started.count);
}

struct sm_error *sm_session_open(struct sm_reading *reading, bool for_script, struct sm_session **out)
{
	SM_AUTO(sm_session) *session = calloc(1, sizeof(*session));
	SM_SCOPED(sm_perf_counters) counters = { 0 };

	SM_TRY_ALLOC(session);
	session->reading = reading;
	session->needs_order = for_script || reading->opts->by_branch;
	SM_TRY(sm_perf_open(reading->input, &reading->profile->warnings, &session->file));
	SM_TRY(expand_spe(session));
	session->needs_order |= sm_session_has_switches(session);
	SM_TRY(sm_origin_read(session->file, reading->profile));
	SM_TRY(check_fields(session));
	SM_TRY(check_ids(session));
	SM_TRY(new_stream(session, for_script));
	SM_TRY(sm_scan(session, &counters));
	SM_TRY(sm_elapsed_read_notes(session));
	SM_TRY(check_new_threads(session, &counters));
	SM_TRY(check_precise_copies(session));
	SM_TRY(open_trace(session, for_script));
	if (for_script || !reading->opts->by_branch)
		SM_TRY(sm_columns_add(session, &counters));
	*out = SM_TAKE(session);
	return NULL;
}

static struct sm_error *warn_of_losses(const struct sm_session *session, struct sm_warnings *warnings)
{
	const struct sm_losses *losses = &session->stream->losses;
	const struct sm_perf_segment *segment = session->file->segments.items;
	uint64_t offset = losses->first_unreadable;

	SM_TRY(sm_stream_warn_of_losses(session->stream));
	if (losses->unreadable) {
		while (offset >= sm_cursor_left(&segment->records))
			offset -= sm_cursor_left(&segment++->records);
		SM_TRY(sm_warn(warnings,
			       "%s: %" PRIu64 " records are damaged or belong to no known event, and were left out. "
			       "The first is at byte %" PRIu64 ".",
			       segment->name, losses->unreadable, segment->offset + offset));
	}
	if (sm_input_was_cut(session->reading->input))
		SM_TRY(sm_warn(warnings, "%s: the compressed file is truncated. What it holds is shown.",
			       session->file->header.name));
	return NULL;
}

struct sm_error *sm_session_finish(struct sm_session *session)
{
	const struct sm_load_opts *opts = session->reading->opts;
	struct sm_warnings *warnings = &session->reading->profile->warnings;

	sm_elapsed_settle(session);
	if (opts->visit_symbolizer)
		SM_TRY(opts->visit_symbolizer(opts->symbolizer_context, session->stream->symbolizer,
					      session->reading->profile));
	SM_TRY(warn_of_losses(session, warnings));
	return sm_symbolizer_warn(session->stream->symbolizer, warnings);
}

void sm_session_free(struct sm_session *session)
{
	if (!session)
		return;
	sm_trace_free(session->trace);
	sm_stream_free(session->stream);
	sm_perf_file_free(session->file);
	sm_vec_clear(&session->chunks);
	sm_vec_clear(&session->seeds);
	sm_vec_clear(&session->columns);
	sm_vec_clear(&session->remainders);
	sm_vec_clear(&session->notes);
	free(session);
}
