#include "record/memory.h"

#include "base/text.h"
#include "pmu/access.h"
#include "pmu/events.h"

/*
 * Periods are fixed, so that summed latencies of two runs, or of two phases of one, can be compared. These give some
 * thousand samples a second in a thread that is bound by memory.
 */
enum {
	SLOW_LOADS_PERIOD = 4001,
	STORES_PERIOD = 200003,
	IBS_PERIOD = 16 * 15013, /* cycles */
	SLOW_LOAD_CYCLES = 30,	 /* as in perf mem */
	FIRST_WITH_IBS_ADDRESSES = 6001,
};

static bool has_file(const struct sm_pmus *pmus, const struct sm_pmu *pmu, const char *folder, const char *name)
{
	SM_SCOPED(sm_buf) text = { 0 };

	return sm_pmu_text(pmus, pmu, folder, name, &text);
}

/* A virtual machine may list the events and still have no PEBS. */
static bool has_pebs(const struct sm_pmus *pmus, const struct sm_pmu *core)
{
	SM_SCOPED(sm_buf) precision = { 0 };

	return has_file(pmus, core, "events", "mem-loads") &&
	       (!sm_pmu_text(pmus, core, "caps", "max_precise", &precision) || *sm_buf_text(&precision) != '0');
}

static const struct sm_pmu *find_spe(const struct sm_pmus *pmus)
{
	sm_vec_each (pmu, &pmus->list)
		if (sm_starts_with(pmu->name, "arm_spe"))
			return pmu;
	return NULL;
}

bool sm_spe_is(const struct sm_event_spec *spec)
{
	return spec->pmu && sm_starts_with(spec->pmu->name, "arm_spe");
}

const char *sm_memory_sampler(const struct sm_pmus *pmus)
{
	if (pmus->core_count && has_pebs(pmus, pmus->list.items))
		return "PEBS";
	return sm_pmus_find(pmus, "ibs_op") ? "IBS" : find_spe(pmus) ? "SPE" : NULL;
}

/* @period gives way to the user's rate. */
static struct sm_error *add(const struct sm_record_request *request, struct sm_record_plan *plan, const char *text,
			    uint64_t period)
{
	struct sm_event_list *list = &plan->events;
	size_t first = list->specs.count;

	SM_TRY(sm_events_parse(request->pmus, NULL, text, list));
	for (struct sm_event_spec *spec = list->specs.items + first; spec < list->specs.items + list->specs.count;
	     spec++) {
		spec->only_read = strstr(spec->name, "mem-loads-aux");
		spec->samples_memory = true;
		if (!request->opts->frequency && !request->opts->period)
			spec->attr.sample_period = period;
		if (plan->user_only)
			SM_TRY(sm_event_restrict_to_user(list, spec));
	}
	return NULL;
}

/* Sapphire Rapids and Alder Lake's large cores give a load's source only beside another event. */
static struct sm_error *add_pebs(const struct sm_record_request *request, struct sm_record_plan *plan,
				 const struct sm_pmu *core)
{
	SM_SCOPED(sm_buf) text = { 0 };
	bool needs_leader = has_file(request->pmus, core, "events", "mem-loads-aux");

	if (needs_leader)
		sm_buf_printf(&text, "{%s/mem-loads-aux/,", core->name);
	sm_buf_printf(&text, "%s/mem-loads,ldlat=%d/%s", core->name, SLOW_LOAD_CYCLES, needs_leader ? "}" : "");
	SM_TRY(sm_buf_check(&text) ?: add(request, plan, text.data, SLOW_LOADS_PERIOD));
	if (!has_file(request->pmus, core, "events", "mem-stores"))
		return NULL;
	sm_buf_truncate(&text, 0);
	sm_buf_printf(&text, "%s/mem-stores/", core->name);
	return sm_buf_check(&text) ?: add(request, plan, text.data, STORES_PERIOD);
}

static long kernel_version(const struct sm_kernel *kernel)
{
	struct utsname system = { 0 };
	char *rest;

	kernel->uname(&system);

	long major = strtol(system.release, &rest, 10);
	return 1000 * major + (*rest ? strtol(rest + 1, NULL, 10) : 0);
}

/* Why IBS cannot be used, or NULL. Only from Linux 6.14 can it leave out the kernel. */
static const char *obstacle_to_ibs(const struct sm_record_request *request, const struct sm_record_plan *plan,
				   const struct sm_pmu *ibs)
{
	if (kernel_version(request->pmus->kernel) < FIRST_WITH_IBS_ADDRESSES)
		return "IBS gives addresses only from Linux 6.1";
	if (plan->user_only && !has_file(request->pmus, ibs, "format", "swfilt"))
		return "IBS needs privilege before Linux 6.14";
	if (request->target->kind != SM_TARGET_CPUS &&
	    kernel_version(request->pmus->kernel) == FIRST_WITH_IBS_ADDRESSES)
		return "IBS follows a program only from Linux 6.2, and before that only whole CPUs";
	return NULL;
}

static struct sm_error *add_spe(const struct sm_record_request *request, struct sm_record_plan *plan,
				const struct sm_pmu *spe)
{
	SM_SCOPED(sm_buf) text = { 0 };

	sm_buf_printf(&text, "%s/ts_enable=1,jitter=1,load_filter=1,store_filter=1/", spe->name);
	return sm_buf_check(&text) ?: add(request, plan, text.data, SM_SPE_PERIOD);
}

struct sm_error *sm_plan_add_memory(const struct sm_record_request *request, struct sm_record_plan *plan)
{
	const struct sm_pmus *pmus = request->pmus;
	const struct sm_pmu *ibs = sm_pmus_find(pmus, "ibs_op"), *spe = find_spe(pmus);
	const char *obstacle = ibs		  ? obstacle_to_ibs(request, plan, ibs)
			       : pmus->core_count ? "this CPU has no PEBS, IBS or SPE to sample memory with"
						  : "this machine has no hardware counters (PMU)";
	size_t before = plan->events.specs.count;

	if (request->opts->sampling == SM_SAMPLING_LEADER)
		return sm_error_new(SM_ERROR_USAGE, "--mem needs samples of its own, and not --sampling leader");
	for (const struct sm_pmu *core = pmus->list.items; core < pmus->list.items + pmus->core_count; core++)
		if (has_pebs(pmus, core))
			SM_TRY(add_pebs(request, plan, core));
	if (plan->events.specs.count > before)
		return NULL;
	if (ibs && !obstacle)
		return add(request, plan, plan->user_only ? "ibs_op/swfilt=1/" : "ibs_op//", IBS_PERIOD);
	if (spe)
		return add_spe(request, plan, spe);
	SM_TRY(sm_warn(request->notes,
		       "%s, so --mem records the addresses of page faults: the first touch of each page, with no "
		       "latency, level or sharing",
		       obstacle));
	return add(request, plan, "page-faults", 1);
}

void sm_plan_configure_memory(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_ADDR;
	if (attr->type == PERF_TYPE_SOFTWARE)
		return;
	attr->sample_type |= PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
	attr->precise_ip = 2;
}
