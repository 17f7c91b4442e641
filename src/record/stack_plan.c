#include "record/stack_plan.h"

#include "record/periods.h"

enum {
	STORED_COPY = 8192,
	SMALLEST_COPY = 8192,
	GOOD_COPY = 32768, /* holds 99% of a C++ compiler's stacks, where 8192 bytes hold 93% */
	LOWEST_FREQUENCY = 500,
	FEWEST_IN_A_RING = 32,
	SHORT_WAIT_MS = 10,	   /* for a busy CPU, which a ring must outlast */
	LONG_WAIT_MS = 30,	   /* which it outlasts before copies grow past GOOD_COPY */
	FAULT_PEAK = 4,		   /* the default rate of page faults is that of a program that does nothing else */
	MEMORY_RATE = 5000,	   /* of loads, or of stores, at the periods that --mem gives them */
	HIGHEST_RATE = 25000,	   /* of copies in a thread; above it the default is frame pointers */
	HIGHEST_HIT_RATE = 1000000 /* of a software event or a tracepoint */
};

/* Masks of user registers, numbered as in each architecture's asm/perf_regs.h. */
struct registers {
	const char *machine;
	uint64_t for_unwinding;
	uint64_t for_leaf; /* where a leaf keeps its caller in a register: frame pointer, link, stack pointer, pc */
};

static struct registers registers_of(const struct sm_kernel *kernel)
{
	static const struct registers known[] = { { "x86_64", 0xff0fff, 0 }, { "aarch64", 0x1ffffffff, 0xfULL << 29 } };
	struct utsname system = { 0 };

	kernel->uname(&system);
	for (size_t i = 0; i < SM_COUNT(known); i++)
		if (!strcmp(known[i].machine, system.machine))
			return known[i];
	return (struct registers){ 0 };
}

/* Samples a second in a busy thread, before the event is configured. 0 for the default rate. */
static uint64_t asked_rate(const struct sm_record_opts *opts, const struct sm_event_spec *spec)
{
	const struct perf_event_attr *attr = &spec->attr;
	bool is_discrete = attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;
	bool counts_hits = is_discrete || (sm_event_is_software(attr) && !sm_event_is_clock(attr));
	uint64_t period = attr->sample_period ?: opts->period ?: is_discrete && !opts->frequency;

	if (attr->freq && attr->sample_freq)
		return attr->sample_freq;
	if (spec->samples_memory && attr->sample_period && !counts_hits)
		return MEMORY_RATE;
	return period ? (counts_hits ? HIGHEST_HIT_RATE : sm_period_typical(spec, 1)) / period : opts->frequency;
}

/* A thread runs on one core type at a time. */
static bool adds_to_rate(const struct sm_record_request *request, const struct sm_event_spec *spec)
{
	return !spec->only_read && (!sm_event_is_on_core(spec) || spec->pmu == request->pmus->list.items);
}

/* All events get one kind of stack, as their ratios by call path would be wrong otherwise. */
struct sm_error *sm_plan_choose_stacks(const struct sm_record_request *request, struct sm_record_plan *plan,
				       bool is_traced)
{
	const char *reason = NULL;
	uint64_t rate = 0;

	plan->stacks = request->opts->stacks;
	if (plan->stacks.kind == SM_CALL_GRAPH_AUTO && is_traced) /* a trace has stacks of its own */
		plan->stacks = (struct sm_stack_opts){ SM_CALL_GRAPH_FP };
	if (plan->stacks.kind != SM_CALL_GRAPH_AUTO)
		return NULL;
	sm_vec_each (spec, &plan->events.specs) {
		if (adds_to_rate(request, spec))
			rate += SM_MIN(asked_rate(request->opts, spec), plan->most_samples);
		if (spec->attr.sample_max_stack && plan->stacks.is_given && !spec->call_graph)
			return sm_error_new(SM_ERROR_USAGE, "event '%s': max-stack needs --call-graph fp", spec->name);
		if (spec->attr.sample_max_stack || spec->call_graph)
			reason = "an event has a call-graph or max-stack term";
		if (sm_event_is_on_core(spec) && (spec->attr.precise_ip || spec->most_precise))
			reason = "a precise sample cannot be unwound";
		if (spec->samples_memory && !sm_event_is_software(&spec->attr) && !sm_event_is_on_core(spec))
			reason = "IBS and SPE do not keep a sample's registers";
	}
	if (!reason && rate > HIGHEST_RATE)
		reason = "samples may come too fast to copy their stacks";
	if (!reason || plan->stacks.is_given)
		return NULL;
	plan->stacks = (struct sm_stack_opts){ SM_CALL_GRAPH_FP };
	return sm_warn(request->notes, "stacks follow frame pointers, as %s; --call-graph auto unwinds them anyway",
		       reason);
}

struct sm_error *sm_plan_set_stacks(const struct sm_record_request *request, struct sm_record_plan *plan,
				    struct sm_event_spec *spec)
{
	struct registers registers = registers_of(request->pmus->kernel);
	struct sm_stack_opts stacks = plan->stacks;
	struct perf_event_attr *attr = &spec->attr;

	if (spec->call_graph)
		SM_TRY(sm_error_prefix(sm_stack_opts_parse(spec->call_graph, &stacks), "event '%s'", spec->name));
	if (stacks.kind == SM_CALL_GRAPH_NONE)
		return NULL;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_kernel = attr->exclude_kernel; /* newer kernels take their frames as privileged */
	if (stacks.kind == SM_CALL_GRAPH_DWARF || (stacks.kind == SM_CALL_GRAPH_AUTO && registers.for_unwinding)) {
		bool is_stored = stacks.kind == SM_CALL_GRAPH_DWARF;
		uint32_t size = spec->stack_size ?: stacks.size ?: is_stored ? STORED_COPY : SM_LARGEST_STACK_COPY;

		if (!registers.for_unwinding)
			return sm_error_new(SM_ERROR_UNSUPPORTED, "--call-graph dwarf works on x86-64 and arm64 only");
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = registers.for_unwinding;
		attr->sample_stack_user = (SM_MIN(size, SM_LARGEST_STACK_COPY) + 7) & ~7U;
		attr->exclude_callchain_user = is_stored;
		plan->copies_stacks = true;
		plan->unwinds |= !is_stored;
		/* perf's unwinder finds the start of a binary by its mappings of data. */
		plan->tracking.mmap_data |= is_stored;
	} else if (stacks.kind == SM_CALL_GRAPH_LBR && sm_event_is_on_core(spec)) {
		if (attr->branch_sample_type)
			return sm_error_new(SM_ERROR_USAGE,
					    "branch records and --call-graph lbr need the same hardware");
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
					   PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS;
	} else {
		attr->sample_max_stack = attr->sample_max_stack ? attr->sample_max_stack : (uint16_t)stacks.size;
		attr->sample_regs_user = registers.for_leaf;
		attr->sample_type |= registers.for_leaf ? PERF_SAMPLE_REGS_USER : 0;
	}
	return NULL;
}

struct sm_error *sm_plan_set_waiting(const struct sm_record_request *request, struct sm_record_plan *plan,
				     bool is_traced)
{
	const struct sm_record_opts *opts = request->opts;
	uint64_t registers = registers_of(request->pmus->kernel).for_unwinding;
	struct perf_event_attr switches = plan->tracking;
	bool is_needed = opts->off_cpu == SM_OFF_CPU_ON || request->metrics_need_waiting;
	SM_AUTO_FREE sm_cpus online = { 0 };

	if (opts->off_cpu == SM_OFF_CPU_OFF && is_needed)
		return sm_error_new(SM_ERROR_USAGE, "a metric needs waiting, and recording that is switched off");
	if (opts->off_cpu == SM_OFF_CPU_OFF || (!is_needed && !opts->off_cpu && (opts->events.count || opts->memory)))
		return NULL;
	if (request->target->cpus_matter)
		SM_TRY(sm_cpus_online(request->pmus->kernel, &online));
	switches.context_switch = 1;

	const char *obstacle = is_traced ? "it does not go with a processor trace"
			       : request->target->cpus.count < online.count
				       ? "a thread that moves to another CPU would seem to wait; record all CPUs"
			       : sm_attr_probe(request->pmus->kernel, switches) ? "this kernel does not report switches"
										: NULL;
	if (obstacle)
		return is_needed ? sm_error_new(SM_ERROR_UNSUPPORTED, "--off-cpu: %s", obstacle) : NULL;
	plan->waits = plan->unwinds = true;
	if (plan->user_only || opts->is_light || !registers || plan->stacks.kind == SM_CALL_GRAPH_NONE)
		return NULL;
	plan->switch_stacks = (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CONTEXT_SWITCHES,
		.sample_period = 1,
		.sample_type = SM_RECORD_STAMP | PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
		.read_format = plan->tracking.read_format,
		.disabled = 1,
		.enable_on_exec = request->target->enable_on_exec,
		.inherit = request->target->inherit,
		.sample_id_all = 1,
		.use_clockid = plan->tracking.use_clockid,
		.clockid = plan->tracking.clockid,
		.sample_regs_user = registers,
		.sample_stack_user = SM_LARGEST_STACK_COPY,
	};
	return NULL;
}

static bool has_fitted_copies(const struct sm_record_plan *plan, const struct sm_event_spec *spec)
{
	return spec->attr.sample_stack_user && plan->stacks.kind == SM_CALL_GRAPH_AUTO && !plan->stacks.size &&
	       !spec->stack_size && !spec->call_graph;
}

uint32_t sm_plan_least_copy(const struct sm_record_plan *plan, const struct sm_event_spec *spec)
{
	return has_fitted_copies(plan, spec) ? 0 : spec->attr.sample_stack_user;
}

static uint64_t planned_rate(const struct sm_record_request *request, const struct sm_record_plan *plan)
{
	uint64_t rate = 0;

	sm_vec_each (spec, &plan->events.specs)
		if (adds_to_rate(request, spec) && spec->attr.sample_stack_user)
			rate += (spec->steered_frequency ?: asked_rate(request->opts, spec)) /
				(spec->has_default_rate && sm_event_is_fault(&spec->attr) ? FAULT_PEAK : 1);
	return SM_MAX(rate, 1);
}

static size_t copy_that_fits(size_t ring_size, uint64_t rate)
{
	size_t least = ring_size / SM_MAX(rate * SHORT_WAIT_MS / 1000, FEWEST_IN_A_RING);

	return SM_MAX(SM_MIN(least, GOOD_COPY), ring_size / SM_MAX(rate * LONG_WAIT_MS / 1000, FEWEST_IN_A_RING));
}

void sm_plan_fit_copies(const struct sm_record_request *request, struct sm_record_plan *plan, size_t ring_size)
{
	size_t size = copy_that_fits(ring_size, planned_rate(request, plan)), largest = 1;

	if (!plan->unwinds)
		return;
	/* Whole stacks are worth more than many samples. */
	sm_vec_each (spec, &plan->events.specs) {
		if (size >= GOOD_COPY || !has_fitted_copies(plan, spec) || !spec->has_default_rate ||
		    !spec->steered_frequency)
			continue;
		spec->steered_frequency = SM_MAX(spec->steered_frequency * size / GOOD_COPY,
						 SM_MIN(LOWEST_FREQUENCY, spec->steered_frequency));
		spec->attr.sample_period = sm_period_typical(spec, spec->steered_frequency);
	}

	uint64_t rate = planned_rate(request, plan);
	size = SM_MIN(SM_MAX(copy_that_fits(ring_size, rate), SM_MIN(SMALLEST_COPY, ring_size / 8)),
		      SM_LARGEST_STACK_COPY) &
	       ~7U;
	sm_vec_each (spec, &plan->events.specs) {
		if (has_fitted_copies(plan, spec))
			spec->attr.sample_stack_user = (uint32_t)size;
		largest = SM_MAX(largest, spec->attr.sample_stack_user);
	}
	if (plan->fault_event != SM_NONE)
		plan->early_faults.sample_stack_user =
			plan->events.specs.items[plan->fault_event].attr.sample_stack_user;
	plan->ring_lasts_ms = (unsigned)SM_MIN(ring_size * 1000 / largest / rate + 1, 1000);
}
