#include "pt/trace.h"

#include <inttypes.h>

#include "base/intern.h"
#include "pt/replay.h"

/* Sets *@found if the recording has a trace that we decode, and explains if it has another, or none though asked. */
static struct sm_error *find_trace(const struct sm_perf_file *file, const struct sm_trace_opts *opts,
				   struct sm_warnings *warnings, struct sm_pt_container *container, bool *found)
{
	struct sm_itrace checked;

	SM_TRY(sm_itrace_parse(opts->itrace ? opts->itrace : "", &checked));
	SM_TRY(sm_pt_container_scan(file, container));
	*found = container->type == SM_AUXTRACE_INTEL_PT;
	if (*found && *checked.of_spe)
		return sm_error_new(SM_ERROR_USAGE, "--itrace=%s: '%c' is not supported for Intel PT, only for Arm SPE",
				    opts->itrace, *checked.of_spe);
	if (container->type && !*found && container->type != SM_AUXTRACE_ARM_SPE)
		return sm_warn(warnings,
			       "%s holds a hardware trace other than Intel PT or Arm SPE, which is not decoded.",
			       file->header.name);
	if (container->partial_count)
		return sm_warn(warnings,
			       "%s: the kernel reported gaps in the trace %zu times, as when a virtual machine runs. "
			       "Counts are low, and stacks after a gap may be wrong.",
			       file->header.name, container->partial_count);
	if (!container->type && opts->itrace)
		return sm_warn(warnings,
			       "%s holds no processor trace, so --itrace does nothing. Record with -e intel_pt//.",
			       file->header.name);
	return NULL;
}

#ifdef SM_HAVE_LIBIPT
enum { GAPS_LISTED_IN_REPORT = 10, GAPS_LISTED_IN_SCRIPT = 1000, MOST_UNEXPLAINED = 20 /* one sample in so many */ };

struct sm_trace {
	struct sm_itrace itrace;
	bool is_default;
	struct sm_warnings *warnings;
	struct sm_pt_container container;
	struct sm_pt_code code;
	struct sm_pt_synth synth;
	struct sm_pt_gaps gaps;
	struct sm_pt_replay replay;
	uint64_t wanting, unexplained; /* samples that lacked stacks, and those that still do */
};

static const char *default_letters(const struct sm_trace_opts *opts, const struct sm_pt_container *container)
{
	bool has_samples = container->samples && (container->timed || container->in_samples) &&
			   container->info[SM_PT_SWITCH_SOURCE] != SM_PT_SWITCH_TRACEPOINT;
	bool is_partial = sm_pt_is_windowed(container) || container->info[SM_PT_FILTER_LENGTH];

	if (opts->by_branch)
		return has_samples ? "L" : "b";
	if (opts->for_script)
		return has_samples ? "Ge" : "be";
	/* Counts of part of a run would make wrong ratios with samples of all of it. */
	return !has_samples ? "i1i" : is_partial ? "G" : "Gi1i";
}

static struct sm_error *choose_letters(struct sm_trace *trace, const struct sm_trace_opts *opts)
{
	struct sm_itrace *itrace = &trace->itrace;
	bool builds_paths = !opts->for_script && !opts->by_branch;

	trace->is_default = !opts->itrace || !*opts->itrace;
	SM_TRY(sm_itrace_parse(trace->is_default ? default_letters(opts, &trace->container) : opts->itrace, itrace));
	/* A path that is cut short hangs in the wrong place of the tree. */
	if (builds_paths && itrace->added_chain && !itrace->added_chain_is_sized)
		itrace->added_chain = SM_ITRACE_MAX_STACK;
	if (builds_paths && !itrace->made_chain_is_sized)
		itrace->made_chain = SM_ITRACE_MAX_STACK;
	trace->gaps.max_notes = !itrace->errors ? 0 : opts->for_script ? GAPS_LISTED_IN_SCRIPT : GAPS_LISTED_IN_REPORT;
	return NULL;
}

/* The kernel lets the CPU gather many precise samples before it interrupts, unless each needs the kernel's help. */
static bool uses_large_pebs(const struct perf_event_attr *attr)
{
	const uint64_t from_hardware = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
				       PERF_SAMPLE_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_STREAM_ID |
				       PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TRANSACTION |
				       PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_REGS_USER |
				       PERF_SAMPLE_CODE_PAGE_SIZE | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT;

	return attr->precise_ip && attr->sample_period && !attr->freq && (attr->watermark || !attr->wakeup_events) &&
	       !(attr->sample_type & ~from_hardware);
}

static struct sm_error *warn_of_timing(const struct sm_trace *trace)
{
	const struct sm_pt_container *container = &trace->container;

	if (!(trace->itrace.added_chain || trace->itrace.added_branches) || !container->samples)
		return NULL;
	if (!container->timed && !container->in_samples)
		return sm_warn(trace->warnings,
			       "The trace and the samples share no clock, so no stacks can be added. Record "
			       "with timestamps (-T, and tsc=1), or with --aux-sample.");
	sm_vec_each (event, &container->file->header.events)
		if (uses_large_pebs(&event->attr))
			SM_TRY(sm_warn(
				trace->warnings,
				"%s is precise and has a fixed period, so the CPU may have used large PEBS, whose "
				"timestamps come too late to add the right stacks. Record with a frequency (-F).",
				event->name ? event->name : "An event"));
	return NULL;
}

static struct sm_error *start(struct sm_trace *trace, struct sm_perf_file *file, const struct sm_machine *machine,
			      const struct sm_trace_opts *opts)
{
	const struct sm_itrace *itrace = &trace->itrace;

	SM_TRY(choose_letters(trace, opts));
	SM_TRY(warn_of_timing(trace));
	SM_TRY(sm_pt_x86_new(&trace->code.x86));
	SM_TRY(sm_pt_kernel_open(&trace->code.kernel, opts->recording, &trace->container, trace->warnings));
	SM_TRY(sm_pt_synth_init(&trace->synth, itrace, opts, &trace->container, &trace->code, file));
	return sm_pt_replay_init(&trace->replay, &trace->container, machine, &trace->code,
				 itrace->instructions || itrace->branches ? &trace->synth : NULL, &trace->gaps,
				 SM_MAX(itrace->added_branches, itrace->made_branches));
}

struct sm_error *sm_trace_open(struct sm_perf_file *file, const struct sm_machine *machine,
			       const struct sm_trace_opts *opts, struct sm_warnings *warnings, struct sm_trace **out)
{
	SM_AUTO(sm_trace) *trace = calloc(1, sizeof(*trace));
	bool found;

	SM_TRY_ALLOC(trace);
	trace->warnings = warnings;
	SM_TRY(find_trace(file, opts, warnings, &trace->container, &found));
	if (found)
		SM_TRY(start(trace, file, machine, opts));
	*out = found ? SM_TAKE(trace) : NULL;
	return NULL;
}

uint32_t sm_trace_exact_event(const struct sm_trace *trace)
{
	return trace && trace->synth.is_exact ? trace->synth.instruction_event : SM_NONE;
}

bool sm_trace_counts_mislead(const struct sm_trace *trace)
{
	return trace->is_default && trace->synth.is_exact && trace->unexplained > trace->wanting / MOST_UNEXPLAINED;
}

bool sm_trace_is_synthesized(const struct sm_trace *trace, uint32_t event)
{
	return event == trace->synth.instruction_event || event == trace->synth.branch_event;
}

bool sm_trace_is_branch(const struct sm_trace *trace, uint32_t event)
{
	return event == trace->synth.branch_event;
}

const struct sm_itrace *sm_trace_letters(const struct sm_trace *trace)
{
	return &trace->itrace;
}

static struct sm_error *add_sample(struct sm_trace *trace, const struct sm_perf_record *record,
				   const struct sm_perf_sample *sample, struct sm_trace_sink sink)
{
	const struct sm_pt_container *container = &trace->container;

	/* The sample may have told a waiting buffer whose trace it holds. */
	SM_TRY(sm_pt_replay_until(&trace->replay, sample->stamp.time, sink));
	if (!container->timed && container->in_samples && sample->fields & PERF_SAMPLE_AUX)
		SM_TRY(sm_pt_replay_sample(&trace->replay, record, &sample->stamp, sink));
	else if (!container->timed)
		return sink.emit(sink.context, sample);
	if (!sm_pt_stacks_are_wanted(&trace->itrace, sample))
		return sink.emit(sink.context, sample);

	struct sm_pt_thread *thread = sm_pt_threads_find(&trace->replay.threads, sample->stamp.tid, sample->stamp.cpu);
	struct sm_perf_sample explained = *sample;
	trace->wanting++;
	trace->unexplained += !thread || !sm_pt_stacks_add(&trace->synth.stacks, &trace->itrace, &thread->history,
							   !container->attr.exclude_kernel, &explained);
	return sink.emit(sink.context, &explained);
}

struct sm_error *sm_trace_add_record(struct sm_trace *trace, const struct sm_perf_record *record,
				     const struct sm_perf_stamp *stamp, const struct sm_perf_sample *sample,
				     struct sm_trace_sink sink)
{
	struct sm_pt_poke poke;

	SM_TRY(sm_pt_replay_until(&trace->replay, stamp->time, sink));
	SM_TRY(sm_pt_replay_note(&trace->replay, record, stamp, sample));
	if (sample)
		return add_sample(trace, record, sample, sink);
	/* What was counted so far belongs to the thread's old name. */
	if (record->type == PERF_RECORD_COMM)
		return sm_pt_synth_flush(&trace->synth, sink);
	if (record->type == PERF_RECORD_TEXT_POKE && sm_pt_decode_poke(record, &poke))
		return sm_pt_code_patch(&trace->code, &poke);
	return NULL;
}

struct sm_error *sm_trace_finish(struct sm_trace *trace, struct sm_trace_sink sink)
{
	SM_TRY(sm_pt_replay_rest(&trace->replay, sink));
	SM_TRY(sm_pt_synth_flush(&trace->synth, sink));
	SM_TRY(sm_pt_code_warn(&trace->code, trace->warnings));
	SM_TRY(sm_pt_gaps_warn(&trace->gaps, trace->itrace.instructions && !sm_trace_counts_mislead(trace),
			       trace->warnings));
	if (trace->itrace.instructions && trace->container.samples && sm_pt_is_windowed(&trace->container))
		SM_TRY(sm_warn(trace->warnings, "The trace covers only parts of the run, so its instructions cannot be "
						"compared with sampled events."));
	if (!trace->unexplained)
		return NULL;
	return sm_warn(
		trace->warnings,
		"%" PRIu64 " of %" PRIu64 " samples fall outside the decoded trace, and got no stacks from it.%s",
		trace->unexplained, trace->wanting,
		sm_trace_counts_mislead(trace)
			? " Its instruction counts would make wrong ratios and are left out; --itrace=Gi1i shows them."
			: "");
}

void sm_trace_free(struct sm_trace *trace)
{
	if (!trace)
		return;
	sm_pt_replay_clear(&trace->replay);
	sm_pt_gaps_clear(&trace->gaps);
	sm_pt_synth_clear(&trace->synth);
	sm_pt_code_clear(&trace->code);
	sm_pt_container_clear(&trace->container);
	free(trace);
}
#else
/* Without libipt there is never a trace, so nothing past sm_trace_open() has work to do. */
struct sm_error *sm_trace_open(struct sm_perf_file *file, const struct sm_machine *machine,
			       const struct sm_trace_opts *opts, struct sm_warnings *warnings, struct sm_trace **out)
{
	static const char why[] = "its Intel PT trace cannot be decoded, as this stackmeter was built without libipt";
	SM_SCOPED(sm_pt_container) container = { 0 };
	bool found;

	(void)machine;
	*out = NULL;
	SM_TRY(find_trace(file, opts, warnings, &container, &found));
	if (found && opts->itrace)
		return sm_error_new(SM_ERROR_UNSUPPORTED, "%s: %s; use an x86-64 build", file->header.name, why);
	return found ? sm_warn(warnings, "%s: %s. Only its ordinary samples are read.", file->header.name, why) : NULL;
}

uint32_t sm_trace_exact_event(const struct sm_trace *trace)
{
	(void)trace;
	return SM_NONE;
}

bool sm_trace_counts_mislead(const struct sm_trace *trace)
{
	(void)trace;
	return false;
}

bool sm_trace_is_synthesized(const struct sm_trace *trace, uint32_t event)
{
	return event == sm_trace_exact_event(trace);
}

bool sm_trace_is_branch(const struct sm_trace *trace, uint32_t event)
{
	return event == sm_trace_exact_event(trace);
}

const struct sm_itrace *sm_trace_letters(const struct sm_trace *trace)
{
	(void)trace;
	return NULL;
}

struct sm_error *sm_trace_add_record(struct sm_trace *trace, const struct sm_perf_record *record,
				     const struct sm_perf_stamp *stamp, const struct sm_perf_sample *sample,
				     struct sm_trace_sink sink)
{
	(void)trace, (void)record, (void)stamp;
	return sample ? sink.emit(sink.context, sample) : NULL;
}

struct sm_error *sm_trace_finish(struct sm_trace *trace, struct sm_trace_sink sink)
{
	(void)trace, (void)sink;
	return NULL;
}

void sm_trace_free(struct sm_trace *trace)
{
	(void)trace;
}
#endif
