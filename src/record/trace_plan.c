/* Fits a processor trace into a plan. It is set aside while the sampled events are arranged, and then comes first. */
#include "record/intel_pt.h"
#include "record/memory.h"
#include "record/plan_steps.h"

static bool is_trace(const struct sm_event_spec *spec)
{
	return sm_intel_pt_is(spec) || sm_spe_is(spec);
}

static struct sm_error *check_untraced(const struct sm_record_request *request, const struct sm_record_plan *plan)
{
	const struct sm_record_opts *opts = request->opts;
	const char *option = opts->snapshot ? "--snapshot" : opts->aux_sample_size ? "--aux-sample" : NULL;

	sm_vec_each (spec, &plan->events.specs)
		option = spec->attr.aux_sample_size ? "aux-sample-size" : option;
	return option ? sm_error_new(SM_ERROR_USAGE, "%s needs a processor trace; add -e intel_pt//u", option) : NULL;
}

struct sm_error *sm_plan_take_trace(const struct sm_record_request *request, struct sm_record_plan *plan,
				    struct sm_event_spec *trace)
{
	struct sm_event_list *list = &plan->events;
	uint32_t kept = 0, old_leader = UINT32_MAX, leader = 0;

	*trace = (struct sm_event_spec){ 0 };
	sm_vec_each (spec, &list->specs) {
		if (is_trace(spec) && trace->name)
			return sm_error_new(SM_ERROR_USAGE, "a CPU makes one trace, so %s cannot be recorded beside %s",
					    spec->name, trace->name);
		if (is_trace(spec)) {
			*trace = *spec;
			continue;
		}
		leader = spec->leader == old_leader ? leader : kept;
		old_leader = spec->leader;
		list->specs.items[kept] = *spec;
		list->specs.items[kept++].leader = leader;
	}
	list->specs.count = kept;
	return trace->name ? NULL : check_untraced(request, plan);
}

/* The smallest number of trace bytes that a sample will hold, or 0 if none holds any. */
static struct sm_error *size_samples(const struct sm_record_opts *opts, struct sm_record_plan *plan, uint64_t *smallest)
{
	*smallest = 0;
	sm_vec_each (spec, &plan->events.specs) {
		uint64_t size = spec->attr.aux_sample_size ? spec->attr.aux_sample_size : opts->aux_sample_size;

		if (size > SM_LARGEST_AUX_SAMPLE)
			return sm_error_new(SM_ERROR_USAGE, "a sample holds at most %d bytes of trace",
					    SM_LARGEST_AUX_SAMPLE);
		spec->attr.aux_sample_size = (uint32_t)(size + 7) & ~7U;
		spec->attr.sample_type |= size ? PERF_SAMPLE_AUX : 0;
		*smallest = size && (!*smallest || size < *smallest) ? size : *smallest;
	}
	if (opts->aux_sample_size && !*smallest)
		return sm_error_new(SM_ERROR_USAGE,
				    "--aux-sample needs an event to sample; add one, as in -e cycles:u");
	if (opts->snapshot && *smallest)
		return sm_error_new(SM_ERROR_USAGE, "a trace goes either into snapshots or into samples, not both");
	return NULL;
}

/* The kernel copies trace only into the samples of a group that the trace leads. */
static struct sm_error *join_trace(struct sm_record_plan *plan, struct sm_event_spec *spec)
{
	if (spec->sample_read)
		return sm_error_new(SM_ERROR_UNSUPPORTED,
				    "%s is read by a leader, which cannot be combined with --aux-sample", spec->name);
	spec->leader = 0;
	spec->attr.disabled = spec->attr.enable_on_exec = spec->attr.pinned = spec->attr.exclusive = 0;
	spec->attr.inherit = plan->events.specs.items[0].attr.inherit;
	return NULL;
}

static void adapt(const struct sm_record_opts *opts, struct sm_event_spec *spec)
{
	struct perf_event_attr *attr = &spec->attr;

	/* A trace can be lined up only with the kernel's own clock. */
	attr->use_clockid = attr->clockid = 0;
	/* A chain that the sample has is not replaced by the trace's better one. Snapshots explain few samples. */
	if (!opts->stacks.is_given && !spec->call_graph && !opts->snapshot)
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
	/* Any count of wake-ups rules out large PEBS, whose samples are stamped too late. */
	if (attr->precise_ip && !attr->freq)
		attr->wakeup_events = 1U << 30;
}

static struct sm_error *configure_trace(const struct sm_record_request *request, const struct sm_record_plan *plan,
					struct sm_event_spec *trace, uint64_t window)
{
	struct perf_event_attr *attr = &trace->attr;

	if (sm_spe_is(trace) && (request->opts->snapshot || window || request->opts->frequency || attr->freq))
		return sm_error_new(SM_ERROR_UNSUPPORTED, "SPE is recorded whole and by a fixed period, with no "
							  "frequency, snapshots or trace inside samples");
	if (!sm_spe_is(trace))
		SM_TRY(sm_intel_pt_configure(request->pmus, trace, window));
	trace->leader = 0;
	trace->sample_read = false;
	attr->sample_period = sm_spe_is(trace) ? attr->sample_period ?: request->opts->period ?: SM_SPE_PERIOD : 1;
	attr->freq = 0;
	attr->sample_type = SM_RECORD_STAMP | PERF_SAMPLE_IP;
	attr->read_format = plan->tracking.read_format;
	attr->disabled = attr->sample_id_all = 1;
	attr->enable_on_exec = request->target->enable_on_exec;
	attr->inherit = request->target->inherit && !trace->no_inherit;
	if (attr->exclude_kernel || request->opts->kcore || sm_spe_is(trace))
		return NULL;
	return sm_warn(request->notes,
		       "%s traces the kernel too, which cannot be decoded without --kcore; "
		       "intel_pt//u traces only user code",
		       trace->name);
}

struct sm_error *sm_plan_put_trace(const struct sm_record_request *request, struct sm_record_plan *plan,
				   struct sm_event_spec trace)
{
	const struct sm_record_opts *opts = request->opts;
	struct sm_event_list *list = &plan->events;
	uint64_t in_samples;

	if (!trace.name)
		return NULL;
	SM_TRY(size_samples(opts, plan, &in_samples));
	SM_TRY(configure_trace(request, plan, &trace, in_samples ? in_samples : opts->snapshot_size));
	plan->tracing = in_samples ? SM_TRACE_IN_SAMPLES : opts->snapshot ? SM_TRACE_SNAPSHOTS : SM_TRACE_ALL;
	plan->tracking.use_clockid = plan->tracking.clockid = 0;
	plan->tracking.context_switch = 1;

	SM_TRY(sm_vec_push(&list->specs, trace));
	memmove(list->specs.items + 1, list->specs.items, (list->specs.count - 1) * sizeof(trace));
	list->specs.items[0] = trace;
	for (struct sm_event_spec *spec = list->specs.items + 1; spec < list->specs.items + list->specs.count; spec++) {
		spec->leader++;
		adapt(opts, spec);
		if (in_samples)
			SM_TRY(join_trace(plan, spec));
	}
	return NULL;
}
