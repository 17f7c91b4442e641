/* What each sample holds, and how often one is taken. */
#include <inttypes.h>
#include <time.h>

#include "pmu/precision.h"
#include "record/memory.h"
#include "record/periods.h"
#include "record/plan_steps.h"
#include "record/stack_plan.h"

enum {
	USUAL_FREQUENCY = 4000,
	CHEAP_SHARE = 4,
	SHARED_FREQUENCY = 10000, /* what many events divide among themselves */
	LOWEST_DEFAULT = 1000,	  /* also the rate for stack copies, which cost more */
	FORMULA_FREQUENCY = 2000, /* for the events of a long formula, whose errors add up */
	LONG_FORMULA = 3,
	LIGHT_FREQUENCY = 600, /* what all events and CPUs of a live view divide */
	LOWEST_LIGHT = 11,
	USUAL_PRECISION = 2, /* 3 would confine events to one counter on Intel */
};

static struct sm_error *set_branches(const struct sm_record_request *request, struct sm_event_spec *spec)
{
	uint64_t filter = sm_event_is_on_core(spec) ? request->opts->branch_filter : 0;

	if (spec->branches && !strcmp(spec->branches, "no"))
		return NULL;
	if (spec->branches)
		SM_TRY(sm_branch_filter_parse(spec->branches, &filter));
	spec->attr.branch_sample_type = filter;
	spec->attr.sample_type |= filter ? PERF_SAMPLE_BRANCH_STACK : 0;
	return NULL;
}

/* A sample of an event such as page-faults needs no interrupt, so it is cheap; and such events come in bursts. */
static uint64_t share_of_samples(const struct sm_event_spec *spec)
{
	return spec->attr.type == PERF_TYPE_SOFTWARE && !sm_event_is_clock(&spec->attr) ? CHEAP_SHARE : 1;
}

static size_t most_busy_cpus(const struct sm_target *target)
{
	return target->kind == SM_TARGET_CPUS ? target->cpus.count
					      : SM_MAX(SM_MIN(target->threads.count, target->cpus.count), 2);
}

static uint64_t default_frequency(const struct sm_record_request *request, const struct sm_record_plan *plan,
				  const struct sm_event_spec *spec)
{
	uint64_t shares = 0, on_core = 0;

	if (request->opts->is_light)
		return SM_MAX(LIGHT_FREQUENCY / most_busy_cpus(request->target) / plan->events.specs.count,
			      LOWEST_LIGHT);
	sm_vec_each (other, &plan->events.specs) { /* a thread runs on one core type at a time */
		if (!other->only_read && (!sm_event_is_on_core(other) || other->pmu == request->pmus->list.items))
			shares += share_of_samples(other);
		on_core += !other->only_read && sm_event_is_on_core(other) && other->pmu == spec->pmu;
	}
	if (plan->stacks.kind == SM_CALL_GRAPH_AUTO && request->has_metrics && on_core >= LONG_FORMULA)
		return SM_MAX(SM_MIN(SHARED_FREQUENCY / on_core, FORMULA_FREQUENCY), LOWEST_DEFAULT);
	if (plan->stacks.kind == SM_CALL_GRAPH_DWARF ||
	    (plan->stacks.kind == SM_CALL_GRAPH_AUTO && share_of_samples(spec) == 1))
		return LOWEST_DEFAULT;

	uint64_t frequency = SHARED_FREQUENCY * share_of_samples(spec) / SM_MAX(shares, 1);
	return share_of_samples(spec) > 1 ? SM_MAX(frequency, LOWEST_DEFAULT)
					  : SM_MAX(SM_MIN(frequency, USUAL_FREQUENCY), LOWEST_DEFAULT);
}

/* The recorder then keeps the rate, by changing a fixed period. */
static void leave_frequency_mode(struct sm_event_spec *spec)
{
	spec->steered_frequency = spec->attr.sample_freq;
	spec->attr.freq = 0;
	spec->attr.sample_period = sm_period_typical(spec, spec->steered_frequency);
}

static struct sm_error *set_rate(const struct sm_record_request *request, const struct sm_record_plan *plan,
				 struct sm_event_spec *spec)
{
	const struct sm_record_opts *opts = request->opts;
	struct perf_event_attr *attr = &spec->attr;
	bool is_discrete = attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;
	bool was_asked = attr->sample_period || (opts->frequency && opts->frequency != UINT64_MAX);

	if (!attr->sample_period) {
		spec->has_default_rate = !opts->frequency && !opts->period;
		attr->freq = opts->frequency || (!opts->period && !is_discrete);
		attr->sample_period = opts->period	? opts->period
				      : opts->frequency ? opts->frequency
				      : is_discrete	? 1
							: default_frequency(request, plan, spec);
	}
	if (attr->freq && attr->sample_freq > plan->most_samples) {
		attr->sample_freq = plan->most_samples;
		if (was_asked)
			SM_TRY(sm_warn(request->notes,
				       "sampling at %" PRIu64 " Hz, the limit in kernel.perf_event_max_sample_rate",
				       plan->most_samples));
	}
	/* The kernel would lengthen it in silence, and still give each sample the weight that was asked for. */
	if (!attr->freq && sm_event_is_clock(attr) && attr->sample_period < SM_SHORTEST_TIMER_NS) {
		attr->sample_period = SM_SHORTEST_TIMER_NS;
		SM_TRY(sm_warn(request->notes, "sampling %s every %d ns, the shortest period of the kernel's timer",
			       spec->name, SM_SHORTEST_TIMER_NS));
	}
	if (attr->sample_period > INT64_MAX)
		return sm_error_new(SM_ERROR_USAGE, "the period of %s is too large", spec->name);

	/*
	 * Asked for the period, the kernel ignores a fixed one on events such as page-faults, and samples each hit. So
	 * those stay in frequency mode, and their weights are corrected.
	 */
	bool counts_hits = sm_event_is_software(attr) && !sm_event_is_clock(attr);
	if (attr->freq || attr->sample_period == 1 || !counts_hits)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (attr->freq && !counts_hits)
		leave_frequency_mode(spec);
	return NULL;
}

/* On AMD precise samples come from IBS, which cannot leave out guests. */
static void ask_for_precision(const struct sm_pmus *pmus, struct perf_event_attr *attr, unsigned level)
{
	attr->precise_ip = level & 3;
	if (sm_pmus_find(pmus, "ibs_op"))
		attr->exclude_guest = !level && !attr->exclude_host;
}

static struct sm_error *set_precision(const struct sm_record_request *request, struct sm_event_spec *spec)
{
	const struct sm_pmus *pmus = request->pmus;
	struct perf_event_attr *attr = &spec->attr;
	enum sm_precision precision = sm_event_precision(pmus, spec);
	const char *obstacle =
		attr->sample_stack_user
			? "a precise sample has the registers from after its instruction, which unwind wrongly"
		: precision == SM_PRECISION_SILENT ? "this CPU would accept that and then give no samples"
						   : NULL;
	bool was_asked = attr->precise_ip;

	if (!sm_event_is_on_core(spec))
		return NULL;
	if (was_asked) {
		ask_for_precision(pmus, attr, obstacle ? 0 : attr->precise_ip);
		return obstacle ? sm_warn(request->notes, "%s is not sampled precisely, as %s", spec->name, obstacle)
				: NULL;
	}

	/* A delta belongs to a whole interval, so precision would gain a read group nothing. */
	bool is_useful = precision == SM_PRECISION_KNOWN && !spec->sample_read;
	ask_for_precision(pmus, attr, obstacle ? 0 : spec->most_precise ? 3 : is_useful ? USUAL_PRECISION : 0);
	while (attr->precise_ip && sm_attr_probe(pmus->kernel, *attr))
		ask_for_precision(pmus, attr, attr->precise_ip - 1U);
	return NULL;
}

static struct sm_error *configure_event(const struct sm_record_request *request, struct sm_record_plan *plan,
					struct sm_event_spec *spec)
{
	const struct sm_target *target = request->target;
	struct perf_event_attr *attr = &spec->attr;

	attr->disabled = spec->leader == spec - plan->events.specs.items;
	attr->enable_on_exec = attr->disabled && target->enable_on_exec;
	attr->inherit = target->inherit && !plan->events.specs.items[spec->leader].no_inherit &&
			!(spec->sample_read && plan->attaches);
	attr->sample_id_all = 1;
	attr->use_clockid = plan->tracking.use_clockid;
	attr->clockid = plan->tracking.clockid;
	attr->exclude_guest |= sm_event_is_on_core(spec) && !attr->exclude_host;
	attr->read_format = plan->tracking.read_format | (spec->sample_read ? PERF_FORMAT_GROUP : 0);
	attr->sample_type = SM_RECORD_STAMP | PERF_SAMPLE_IP | (spec->sample_read ? PERF_SAMPLE_READ : 0);
	if (spec->only_read) {
		if (spec->samples_memory) /* perf prints a field only if every event has it */
			sm_plan_configure_memory(attr);
		attr->sample_period = attr->freq = attr->precise_ip = 0;
		return NULL;
	}
	attr->sample_type |= spec->tracepoint ? PERF_SAMPLE_RAW : 0;
	SM_TRY(set_rate(request, plan, spec));
	SM_TRY(set_branches(request, spec));
	SM_TRY(sm_plan_set_stacks(request, plan, spec));
	if (!spec->samples_memory)
		return set_precision(request, spec);
	sm_plan_configure_memory(&spec->attr);
	return NULL;
}

/* Frequency mode misplaces the faults of short phases, and is kept only for the start. See weigh_fault(). */
static void fix_fault_period(struct sm_record_plan *plan)
{
	for (uint32_t event = 0; event < plan->events.specs.count && plan->fault_event == SM_NONE; event++) {
		struct sm_event_spec *spec = &plan->events.specs.items[event];
		struct perf_event_attr *attr = &spec->attr;

		if (!sm_event_is_fault(attr) || !attr->freq || spec->samples_memory || spec->sample_read ||
		    spec->leader != event || sm_group_size(&plan->events, event) > 1)
			continue;
		plan->fault_event = event;
		plan->early_faults = *attr;
		leave_frequency_mode(spec);
		attr->sample_type ^= PERF_SAMPLE_PERIOD | PERF_SAMPLE_ADDR;
	}
}

static void configure_tracking(const struct sm_record_request *request, struct sm_record_plan *plan)
{
	const struct sm_kernel *kernel = request->pmus->kernel;
	struct perf_event_attr *attr = &plan->tracking;

	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = SM_RECORD_STAMP,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID,
		.disabled = 1,
		.enable_on_exec = request->target->kind == SM_TARGET_COMMAND, /* even when the others are delayed */
		.inherit = request->target->inherit,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
		.mmap_data = request->opts->memory,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.use_clockid = 1, /* the clock that JIT compilers stamp their code with */
		.clockid = CLOCK_MONOTONIC,
	};

	/* Linux 5.1, 5.12 and 6.0. */
	attr->ksymbol = !plan->user_only;
	attr->ksymbol &= !sm_attr_probe(kernel, *attr);
	attr->build_id = 1;
	attr->build_id = !sm_attr_probe(kernel, *attr);
	attr->read_format |= PERF_FORMAT_LOST;
	if (sm_attr_probe(kernel, *attr))
		attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
}

bool sm_kernel_inherits_reads(const struct sm_kernel *kernel)
{
	return !sm_attr_probe(kernel, (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
								.sample_period = 1000000,
								.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
								.inherit = 1,
								.exclude_kernel = 1 });
}

static struct sm_error *check_branches(const struct sm_record_request *request, const struct sm_record_plan *plan)
{
	const struct sm_record_opts *opts = request->opts;
	bool any = !opts->branch_filter && opts->stacks.kind != SM_CALL_GRAPH_LBR;

	sm_vec_each (spec, &plan->events.specs)
		any |= spec->attr.branch_sample_type;
	if (any)
		return NULL;
	return sm_error_new(SM_ERROR_UNSUPPORTED, "%s needs branch records (LBR), and %s%s",
			    opts->branch_filter ? "-b or -j" : "--call-graph lbr",
			    request->pmus->core_count ? "those need a hardware event, such as cycles"
						      : "this machine has no hardware counters (PMU)",
			    opts->branch_filter ? "" : "; use --call-graph auto");
}

static uint64_t clock_offset(const struct sm_kernel *kernel)
{
	SM_SCOPED(sm_buf) text = { 0 };
	char *rest;

	sm_kernel_text(kernel, &text, "/proc/self/timens_offsets");

	const char *line = strstr(sm_buf_text(&text), "monotonic");
	int64_t seconds = line ? strtoll(line + strlen("monotonic"), &rest, 10) : 0;
	return line ? (uint64_t)seconds * 1000000000 + strtoull(rest, NULL, 10) : 0;
}

struct sm_error *sm_plan_configure(const struct sm_record_request *request, struct sm_record_plan *plan, bool is_traced)
{
	const struct sm_kernel *kernel = request->pmus->kernel;
	bool reads = false;

	sm_vec_each (spec, &plan->events.specs)
		reads |= spec->sample_read;
	plan->attaches = reads && request->target->inherit && !sm_kernel_inherits_reads(kernel);
	plan->most_samples = (uint64_t)sm_kernel_number(kernel, 100000, "/proc/sys/kernel/perf_event_max_sample_rate");
	configure_tracking(request, plan);
	SM_TRY(sm_plan_choose_stacks(request, plan, is_traced));
	sm_vec_each (spec, &plan->events.specs)
		SM_TRY(configure_event(request, plan, spec));
	SM_TRY(sm_plan_set_waiting(request, plan, is_traced));
	plan->clock_offset = clock_offset(kernel);
	plan->fault_event = SM_NONE;
	if (!is_traced)
		fix_fault_period(plan);
	return check_branches(request, plan);
}
