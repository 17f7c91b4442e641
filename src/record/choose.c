/* Which events: the defaults, privilege, and what may stand in for what. */
#include <errno.h>

#include "pmu/access.h"
#include "record/memory.h"
#include "record/plan_steps.h"

enum { IPC_EVENTS = 2 }; /* which come first of the defaults */

static struct sm_error *restrict_from(const struct sm_record_plan *plan, struct sm_event_list *list, size_t first)
{
	for (size_t i = first; plan->user_only && i < list->specs.count; i++)
		if (!list->specs.items[i].levels_given && !list->specs.items[i].tool)
			SM_TRY(sm_event_restrict_to_user(list, &list->specs.items[i]));
	return NULL;
}

struct sm_error *sm_plan_add_generic(const struct sm_record_request *request, const struct sm_record_plan *plan,
				     const char *name, struct sm_event_list *list)
{
	size_t first = list->specs.count;

	SM_TRY(sm_events_parse(request->pmus, NULL, name, list));
	return restrict_from(plan, list, first);
}

static void remove_event(struct sm_event_list *list, size_t index)
{
	list->specs.count--;
	for (size_t i = index; i < list->specs.count; i++) {
		list->specs.items[i] = list->specs.items[i + 1];
		list->specs.items[i].leader -= list->specs.items[i].leader > index;
	}
}

/*
 * Events that take turns can fall in step with the program's phases. Where the defaults must take turns, cycles and
 * instructions keep their counters, so that time and IPC are safe from that.
 */
static void pin_ipc(const struct sm_pmus *pmus, struct sm_event_list *list)
{
	for (const struct sm_pmu *core = pmus->list.items; core < pmus->list.items + pmus->core_count; core++) {
		size_t pinned = 0;

		/* The others need a counter to share. */
		if (sm_group_fits_core(pmus, list, core, SIZE_MAX) ||
		    !sm_group_fits_core(pmus, list, core, IPC_EVENTS + 1))
			continue;
		sm_vec_each (spec, &list->specs)
			spec->attr.pinned |= spec->pmu == core && pinned++ < IPC_EVENTS;
	}
}

static struct sm_error *add_defaults(const struct sm_record_request *request, struct sm_record_plan *plan)
{
	static const char *const hardware[] = { "cycles",	 "instructions",     "branches",
						"branch-misses", "cache-references", "cache-misses" };
	struct sm_event_list *list = &plan->events;
	size_t count = request->pmus->core_count ? SM_COUNT(hardware) : 0;

	/* A live view has no totals to turn cycles into time with, or to correct shared counters by. */
	if (request->opts->is_light) {
		SM_TRY(sm_plan_add_generic(request, plan, "cpu-clock", list));
		count = SM_MIN(count, IPC_EVENTS);
	}
	for (size_t i = 0; i < count; i++)
		SM_TRY(sm_plan_add_generic(request, plan, hardware[i], list));
	for (size_t i = list->specs.count; i--;)
		if (sm_event_probe(request->pmus, &list->specs.items[i]))
			remove_event(list, i);
	if (request->opts->sampling != SM_SAMPLING_LEADER)
		pin_ipc(request->pmus, list);
	if (list->specs.count)
		return NULL;
	SM_TRY(sm_warn(request->notes, "this machine has no hardware counters (PMU), so cpu-clock and page-faults are "
				       "recorded in place of cycles and instructions, and there is no IPC"));
	return sm_plan_add_generic(request, plan, "cpu-clock,page-faults", list);
}

static bool is_listed_before(const struct sm_event_list *list, size_t end, const struct sm_event_spec *spec)
{
	for (size_t i = 0; i < end; i++)
		if (sm_events_count_alike(&list->specs.items[i], spec))
			return true;
	return false;
}

static struct sm_error *replace_cycles(const struct sm_record_request *request, struct sm_record_plan *plan,
				       size_t index)
{
	struct sm_event_list *list = &plan->events;
	struct sm_event_spec *spec = &list->specs.items[index], clock = *spec;
	const char *level = !spec->attr.exclude_user == !spec->attr.exclude_kernel ? ""
			    : spec->attr.exclude_kernel				   ? ":u"
										   : ":k";

	SM_TRY(sm_warn(request->notes, "this machine has no hardware counter for %s, so cpu-clock is recorded instead",
		       spec->name));
	clock.attr.type = PERF_TYPE_SOFTWARE;
	clock.attr.config = PERF_COUNT_SW_CPU_CLOCK;
	clock.attr.precise_ip = 0;
	clock.generic = "cpu-clock";
	clock.pmu = NULL;
	clock.unit = "ns";
	SM_TRY_ALLOC(clock.name = sm_arena_printf(&list->arena, "cpu-clock%s", level));
	if (is_listed_before(list, list->specs.count, &clock))
		remove_event(list, index);
	else
		*spec = clock;
	return NULL;
}

static struct sm_error *add_named(const struct sm_record_request *request, struct sm_record_plan *plan)
{
	struct sm_event_list *list = &plan->events;

	sm_vec_each (text, &request->opts->events)
		SM_TRY(sm_events_parse(request->pmus, request->resolver, *text, list));
	SM_TRY(restrict_from(plan, list, 0));
	for (size_t i = list->specs.count; i--;) {
		const struct sm_event_spec *spec = &list->specs.items[i];
		int result = sm_event_is_cycles(spec) ? sm_event_probe(request->pmus, spec) : 0;

		if (spec->tool)
			return sm_error_new(SM_ERROR_USAGE, "%s has no samples; 'stackmeter stat' measures it",
					    spec->name);
		if (result && request->has_metrics)
			return sm_event_explain(request->pmus, spec, 0, -result);
		if (result == -ENOENT || result == -ENODEV || result == -ENXIO || result == -EOPNOTSUPP)
			SM_TRY(replace_cycles(request, plan, i));
	}
	return NULL;
}

static bool is_alone(const struct sm_event_list *list, size_t index)
{
	return list->specs.items[index].leader == index && sm_group_size(list, index) == 1;
}

/* A reader adds up events of one name, so a counter that is listed twice would count double. */
static void drop_repeats(struct sm_event_list *list, size_t first_of_metrics)
{
	for (size_t i = list->specs.count; i--;) {
		const struct sm_event_spec *spec = &list->specs.items[i];
		bool is_repeat = spec->tool;

		for (size_t other = 0; other < list->specs.count && is_alone(list, i); other++)
			is_repeat |= (other < i || !is_alone(list, other)) &&
				     sm_events_count_alike(&list->specs.items[other], spec) &&
				     (i >= first_of_metrics || !strcmp(list->specs.items[other].name, spec->name));
		if (is_repeat)
			remove_event(list, i);
	}
}

/* Refuses what leaving out the kernel has made senseless, naming the privilege that it needs. */
static struct sm_error *check_restricted(const struct sm_record_request *request, const struct sm_event_spec *spec)
{
	struct sm_event_spec whole = *spec;
	bool cannot_filter =
		spec->pmu && !spec->pmu->is_core && sm_attr_probe(request->pmus->kernel, spec->attr) == -EINVAL;

	if (!cannot_filter && !sm_event_is_in_kernel(&spec->attr))
		return NULL;
	if (request->opts->user_only)
		return sm_error_new(SM_ERROR_USAGE, "%s cannot be counted in user space only", spec->name);
	whole.attr.exclude_kernel = whole.attr.exclude_hv = 0;
	return sm_event_explain(request->pmus, &whole, 0, EACCES);
}

static struct sm_error *check(const struct sm_record_request *request, const struct sm_record_plan *plan)
{
	sm_vec_each (spec, &plan->events.specs) {
		if (spec->pmu && spec->pmu->is_uncore)
			return sm_error_new(SM_ERROR_UNSUPPORTED,
					    "%s counts for a whole package, so no call path can be charged with it; "
					    "'stackmeter stat -a' counts it",
					    spec->name);
		if (plan->user_only && !spec->levels_given && !spec->samples_memory)
			SM_TRY(check_restricted(request, spec));
	}
	return NULL;
}

static struct sm_error *check_access(const struct sm_pmus *pmus)
{
	const struct sm_event_spec any = { .name = "events",
					   .attr = { .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1 } };
	int result = sm_attr_probe(pmus->kernel, any.attr);

	return result ? sm_event_explain(pmus, &any, 0, -result) : NULL;
}

struct sm_error *sm_plan_choose(const struct sm_record_request *request, struct sm_record_plan *plan)
{
	const struct sm_kernel *kernel = request->pmus->kernel;
	struct sm_event_list *list = &plan->events;

	SM_TRY(check_access(request->pmus));
	plan->user_only = request->opts->user_only || !sm_may_count_kernel(kernel);
	SM_TRY(add_named(request, plan));

	size_t named = list->specs.count;
	sm_vec_each (text, &request->metric_events)
		SM_TRY(sm_events_parse(request->pmus, request->resolver, *text, list));
	SM_TRY(restrict_from(plan, list, named));
	drop_repeats(list, named);
	if (request->opts->memory)
		SM_TRY(sm_plan_add_memory(request, plan));
	if (!list->specs.count)
		SM_TRY(add_defaults(request, plan));
	SM_TRY(check(request, plan));

	bool restricted = false, sees_kernel = false;
	sm_vec_each (spec, &list->specs) {
		restricted |= plan->user_only && !spec->levels_given;
		sees_kernel |= !spec->attr.exclude_kernel;
	}
	plan->user_only = !sees_kernel;
	if (!restricted || request->opts->user_only)
		return NULL;
	return sm_warn(request->notes,
		       "only user space is recorded, as the kernel needs privilege while perf_event_paranoid is %d; "
		       "'stackmeter doctor' says how to allow more",
		       sm_paranoid_level(kernel));
}
