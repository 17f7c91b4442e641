/* Who samples: each event for itself, or one for a group whose other members are read with it. */
#include "pmu/access.h"
#include "record/plan_steps.h"

struct arranger {
	const struct sm_record_request *request;
	struct sm_record_plan *plan;
	struct sm_event_list *arranged; /* the plan's */
	struct sm_event_list must_read; /* events that cannot sample, and those grouped with them */
	struct sm_event_list may_read;	/* events that can */
	bool leader_is_fixed;		/* the first of `must_read` has to stay first, as Intel's slots do */
};

static void arranger_clear(struct arranger *arranger)
{
	sm_event_list_clear(&arranger->must_read);
	sm_event_list_clear(&arranger->may_read);
}

static struct sm_group_trial try_group(const struct arranger *arranger, const struct sm_event_spec *specs, size_t count,
				       bool sampling)
{
	bool all_software = true;

	for (size_t i = 0; i < count; i++)
		all_software &= sm_event_is_software(&specs[i].attr);
	return all_software ? (struct sm_group_trial){ SM_GROUP_FITS }
			    : sm_group_try(arranger->request->pmus, specs, count, sampling);
}

static bool can_sample(const struct arranger *arranger, const struct sm_event_spec *specs, size_t count)
{
	return try_group(arranger, specs, count, true).fit == SM_GROUP_FITS;
}

static struct sm_error *keep_group(struct sm_event_list *list, const struct sm_event_spec *specs, size_t count)
{
	uint32_t leader = (uint32_t)list->specs.count;

	for (size_t i = 0; i < count; i++) {
		SM_TRY(sm_vec_push(&list->specs, specs[i]));
		sm_vec_last(&list->specs).leader = leader;
	}
	return NULL;
}

static bool holds(const struct sm_event_list *list, const struct sm_event_spec *spec)
{
	sm_vec_each (held, &list->specs)
		if (sm_events_count_alike(held, spec) && !strcmp(held->name, spec->name))
			return true;
	return false;
}

static struct sm_error *pool(struct sm_event_list *list, const struct sm_event_spec *specs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!holds(list, &specs[i]))
			SM_TRY(sm_vec_push(&list->specs, specs[i]));
	return NULL;
}

static bool paces_time(const struct arranger *arranger, const struct sm_event_spec *spec)
{
	return sm_event_is_clock(&spec->attr) || (sm_event_is_cycles(spec) && can_sample(arranger, spec, 1));
}

/* Moves the first clock or cycles event of @from, on each core type, to @samplers. */
static struct sm_error *take_samplers(const struct arranger *arranger, struct sm_event_list *from,
				      struct sm_event_list *samplers)
{
	size_t kept = 0;

	sm_vec_each (spec, &from->specs) {
		const struct sm_event_spec *first = samplers->specs.count ? samplers->specs.items : NULL;
		bool is_peer = first && spec->pmu && first->pmu && spec->pmu != sm_vec_last(&samplers->specs).pmu &&
			       spec->pmu != first->pmu;

		if ((!first || is_peer) && paces_time(arranger, spec))
			SM_TRY(sm_vec_push(&samplers->specs, *spec));
		else
			from->specs.items[kept++] = *spec;
	}
	from->specs.count = kept;
	return NULL;
}

static bool uses_core(const struct sm_event_list *list)
{
	sm_vec_each (spec, &list->specs)
		if (sm_event_is_on_core(spec))
			return true;
	return false;
}

static struct sm_error *make_samplers(struct arranger *arranger, struct sm_event_list *samplers)
{
	struct sm_event_list *list = arranger->arranged; /* whose arena keeps the names */
	size_t first = list->specs.count;
	bool by_cycles = uses_core(&arranger->must_read) || uses_core(&arranger->may_read);

	if (by_cycles) {
		SM_TRY(sm_plan_add_generic(arranger->request, arranger->plan, "cycles", list));
		by_cycles = can_sample(arranger, &list->specs.items[first], 1);
	}
	if (!by_cycles) {
		list->specs.count = first;
		SM_TRY(sm_plan_add_generic(arranger->request, arranger->plan, "cpu-clock", list));
	}
	SM_TRY(pool(samplers, list->specs.items + first, list->specs.count - first));
	list->specs.count = first;
	return NULL;
}

/* Appends @members to the plan as one group for each core type, unless one of those has a *@misfit. */
static struct sm_error *try_members(struct arranger *arranger, const struct sm_event_list *members,
				    struct sm_error **misfit)
{
	struct sm_event_list *list = arranger->arranged;
	size_t first = list->specs.count;

	SM_TRY(keep_group(list, members->specs.items, members->specs.count));
	SM_TRY(sm_events_group(arranger->request->pmus, list, first));
	for (size_t at = first; at < list->specs.count; at += sm_group_size(list, at)) {
		const struct sm_event_spec *specs = &list->specs.items[at];
		struct sm_group_trial trial = try_group(arranger, specs, sm_group_size(list, at), false);

		if (trial.fit != SM_GROUP_FITS) {
			*misfit = sm_group_explain(arranger->request->pmus, specs, trial, "record fewer events");
			list->specs.count = first;
			break;
		}
	}
	return NULL;
}

static struct sm_error *add_members(struct sm_event_list *members, const struct sm_event_list *from, bool only_read)
{
	sm_vec_each (spec, &from->specs) {
		struct sm_event_spec member = *spec;

		member.sample_read = true;
		member.only_read = only_read;
		member.only_on = NULL;
		SM_TRY(pool(members, &member, 1));
	}
	return NULL;
}

/* Those that find no counter in the group sample on their own, and share the counters with it by turns. */
static struct sm_error *add_what_fits(struct arranger *arranger, struct sm_event_list *members, size_t first)
{
	struct sm_event_list *list = arranger->arranged;
	SM_SCOPED(sm_event_list) left_out = { 0 };

	sm_vec_each (spec, &arranger->may_read.specs) {
		SM_AUTO(sm_error) *misfit = NULL;
		size_t before = members->specs.count;

		list->specs.count = first;
		SM_TRY(add_members(members, &(struct sm_event_list){ .specs = { spec, 1 } }, true));
		SM_TRY(try_members(arranger, members, &misfit));
		if (!misfit)
			continue;
		members->specs.count = before;
		SM_TRY(sm_vec_push(&left_out.specs, *spec));
		SM_TRY(sm_warn(arranger->request->notes, "%s samples on its own, as %s", spec->name,
			       sm_error_message(misfit)));
	}
	list->specs.count = first;
	SM_TRY(keep_group(list, members->specs.items, members->specs.count));
	SM_TRY(sm_events_group(arranger->request->pmus, list, first));
	sm_vec_each (spec, &left_out.specs)
		SM_TRY(keep_group(list, spec, 1));
	return NULL;
}

/* Unless @takes_all, `may_read` gives up only a sampler, and keeps the rest. */
static struct sm_error *add_read_group(struct arranger *arranger, bool takes_all)
{
	SM_SCOPED(sm_event_list) samplers = { 0 };
	SM_SCOPED(sm_event_list) members = { 0 };
	SM_AUTO(sm_error) *misfit = NULL;
	size_t first = arranger->arranged->specs.count;

	SM_TRY(take_samplers(arranger, &arranger->must_read, &samplers));
	if (!samplers.specs.count)
		SM_TRY(take_samplers(arranger, &arranger->may_read, &samplers));
	if (!samplers.specs.count)
		SM_TRY(make_samplers(arranger, &samplers));
	if (!arranger->leader_is_fixed)
		SM_TRY(add_members(&members, &samplers, false));
	SM_TRY(add_members(&members, &arranger->must_read, true));
	SM_TRY(add_members(&members, &samplers, false));
	SM_TRY(try_members(arranger, &members, &misfit));

	const char *sampler = samplers.specs.count ? samplers.specs.items[0].name : "a leader";
	const char *unsampled = arranger->must_read.specs.count ? arranger->must_read.specs.items[0].name : sampler;
	if (misfit)
		return sm_error_prefix(SM_TAKE(misfit),
				       "the events that cannot sample, such as %s, do not fit into one group with %s",
				       unsampled, sampler);
	if (takes_all)
		return add_what_fits(arranger, &members, first);
	return sm_warn(arranger->request->notes,
		       "the kernel counts %s but cannot sample it, so it is read whenever %s samples (leader mode), "
		       "which smears short phases",
		       unsampled, sampler);
}

/* A group with :S, whose first event samples as in perf. */
static struct sm_error *keep_read_group(struct arranger *arranger, const struct sm_event_spec *specs, size_t count)
{
	struct sm_event_list *list = arranger->arranged;

	SM_TRY(keep_group(list, specs, count));
	for (size_t i = 0; i < count; i++) {
		list->specs.items[list->specs.count - count + i].sample_read = true;
		list->specs.items[list->specs.count - count + i].only_read = i;
	}
	return NULL;
}

static struct sm_error *sort_group(struct arranger *arranger, const struct sm_event_spec *specs, size_t count)
{
	const struct sm_record_request *request = arranger->request;
	enum sm_sampling sampling = request->opts->sampling;
	bool reads = false, is_weak = false;

	for (size_t i = 0; i < count; i++) {
		reads |= specs[i].sample_read;
		is_weak |= specs[i].weak;
	}
	if (specs[count - 1].samples_memory) /* some open only when they are precise, which a trial is not */
		return keep_group(arranger->arranged, specs, count);
	if (can_sample(arranger, specs, count)) {
		if (reads)
			return keep_read_group(arranger, specs, count);
		if (sampling == SM_SAMPLING_LEADER || count == 1)
			return pool(&arranger->may_read, specs, count);
		return keep_group(arranger->arranged, specs, count);
	}

	struct sm_group_trial trial = try_group(arranger, specs, count, false);
	if (trial.fit != SM_GROUP_FITS && trial.failed && is_weak) {
		for (size_t i = 0; i < count; i++)
			SM_TRY(sort_group(arranger, &specs[i], 1));
		return NULL;
	}
	if (trial.fit != SM_GROUP_FITS)
		return sm_group_explain(request->pmus, specs, trial, "split it, or add :W");

	/* Intel's slots sample alone, but not while they lead the top-down events. */
	bool leads_hardware = count > 1 && sm_event_is_on_core(specs) && !sm_event_is_cycles(specs);
	if (reads && !leads_hardware && can_sample(arranger, specs, 1))
		return keep_read_group(arranger, specs, count);
	if (sampling == SM_SAMPLING_INDEPENDENT && !reads)
		return sm_error_new(SM_ERROR_UNSUPPORTED,
				    "the kernel counts %s but cannot sample it; use --sampling auto or leader",
				    specs[try_group(arranger, specs, count, true).failed].name);
	if (!leads_hardware || arranger->leader_is_fixed)
		return pool(&arranger->must_read, specs, count);

	SM_SCOPED(sm_event_list) earlier = arranger->must_read;
	arranger->must_read = (struct sm_event_list){ 0 };
	arranger->leader_is_fixed = true;
	SM_TRY(pool(&arranger->must_read, specs, count));
	return pool(&arranger->must_read, earlier.specs.items, earlier.specs.count);
}

/* Puts the groups back in the order in which their events were named, since views start with the first event. */
static struct sm_error *restore_order(struct sm_event_list *list, const struct sm_event_list *named)
{
	SM_SCOPED(sm_event_list) groups = { .specs = { list->specs.items, list->specs.count } };
	SM_AUTO_FREE bool *placed = calloc(groups.specs.count + 1, sizeof(*placed));

	list->specs.items = NULL;
	list->specs.count = list->specs.capacity = 0;
	SM_TRY_ALLOC(placed);
	sm_vec_each (wanted, &named->specs) {
		sm_vec_each (spec, &groups.specs) {
			if (placed[spec->leader] || spec->source != wanted->source ||
			    strcmp(spec->name, wanted->name) != 0)
				continue;
			placed[spec->leader] = true;
			SM_TRY(keep_group(list, &groups.specs.items[spec->leader],
					  sm_group_size(&groups, spec->leader)));
		}
	}
	return NULL;
}

struct sm_error *sm_plan_arrange(const struct sm_record_request *request, struct sm_record_plan *plan)
{
	SM_SCOPED(arranger) arranger = { .request = request, .plan = plan, .arranged = &plan->events };
	SM_SCOPED(sm_event_list) named = { 0 };
	bool all_read = request->opts->sampling == SM_SAMPLING_LEADER;

	sm_vec_each (spec, &plan->events.specs)
		SM_TRY(sm_vec_push(&named.specs, *spec));
	plan->events.specs.count = 0;
	for (size_t at = 0; at < named.specs.count; at += sm_group_size(&named, at))
		SM_TRY(sort_group(&arranger, &named.specs.items[at], sm_group_size(&named, at)));
	if (arranger.must_read.specs.count || (all_read && arranger.may_read.specs.count))
		SM_TRY(add_read_group(&arranger, all_read));
	sm_vec_each (spec, &arranger.may_read.specs)
		if (!all_read)
			SM_TRY(keep_group(&plan->events, spec, 1));
	return restore_order(&plan->events, &named);
}
