#include "region/counters.h"

#include <inttypes.h>
#include <strings.h>

#include "base/text.h"
#include "pmu/access.h"
#include "pmu/group.h"
#include "region/processor.h"

#define WALL_TIME "wall-time"
#define MINUS_IRQS "instructions-minus-irqs:u"

static struct sm_error *add_counter(struct sm_region_counters *counters, struct sm_region_counter counter)
{
	if (counters->count == SM_REGION_MAX_COUNTERS)
		return sm_error_new(SM_ERROR_LIMIT, "regions can read up to %d counters at once",
				    SM_REGION_MAX_COUNTERS);
	for (uint32_t i = 0; i < counters->count; i++)
		if (!strcmp(counters->list[i].name, counter.name))
			return sm_error_new(SM_ERROR_USAGE, "%s is named twice", counter.name);
	counters->list[counters->count++] = counter;
	return NULL;
}

static const struct sm_pmu *hardware_of(const struct sm_event_spec *spec)
{
	return spec->pmu && spec->pmu->is_core ? spec->pmu : NULL;
}

/* Keeps the events of one unit together, in the order given. */
static struct sm_error *add_event(struct sm_region_counters *counters, const struct sm_event_spec *spec, int sign)
{
	struct sm_region_group *group = counters->groups, *end = group + counters->group_count;

	if (counters->event_count == SM_REGION_MAX_EVENTS)
		return sm_error_new(SM_ERROR_LIMIT, "regions can read up to %d events at once", SM_REGION_MAX_EVENTS);
	while (group < end && hardware_of(&counters->events[group->first].spec) != hardware_of(spec))
		group++;
	if (group == end)
		counters->groups[counters->group_count++] =
			(struct sm_region_group){ counters->event_count, 0, !hardware_of(spec) };

	uint32_t at = group->first + group->count++;
	memmove(&counters->events[at + 1], &counters->events[at],
		(counters->event_count++ - at) * sizeof(counters->events[0]));
	counters->events[at] = (struct sm_region_event){ *spec, counters->count - 1, sign };
	while (++group < end)
		group->first++;
	return NULL;
}

static struct sm_error *parse_events(struct sm_region_counters *counters, const char *text)
{
	if (!counters->pmus)
		SM_TRY(sm_pmus_load(counters->machine.kernel, &counters->pmus));
	return sm_events_parse(counters->pmus, counters->machine.resolver, text, &counters->parsed);
}

static struct sm_error *add_events(struct sm_region_counters *counters, const char *text, int sign)
{
	size_t at = counters->parsed.specs.count;

	SM_TRY(parse_events(counters, text));
	for (; at < counters->parsed.specs.count; at++)
		SM_TRY(add_event(counters, &counters->parsed.specs.items[at], sign));
	return NULL;
}

static struct sm_error *add_minus_irqs(struct sm_region_counters *counters)
{
	uint64_t config = 0;

	SM_TRY(sm_error_prefix(sm_interrupt_event(counters->machine.kernel, &config, &counters->warnings), MINUS_IRQS));

	const char *interrupts = sm_arena_printf(&counters->parsed.arena, "r%" PRIx64 ":u", config);
	SM_TRY_ALLOC(interrupts);
	SM_TRY(add_counter(counters, (struct sm_region_counter){ MINUS_IRQS, "instructions", SM_TOOL_NONE }));
	SM_TRY(add_events(counters, "instructions:u", 1));
	return add_events(counters, interrupts, -1);
}

static const char *unit_of(const struct sm_event_spec *spec)
{
	if (sm_counts_instructions(&spec->attr) && !spec->tool)
		return "instructions";
	if (spec->tool || sm_event_is_clock(&spec->attr))
		return "ns";
	return spec->scale == 1 ? spec->unit : "count";
}

/* On a hybrid CPU a name stands for an event on each core type. The counter is their sum, and keeps that name. */
static const char *summed_name(struct sm_region_counters *counters, const struct sm_event_spec *spec)
{
	const char *opening = strchr(spec->name, '/'), *closing = strrchr(spec->name, '/');

	if (opening == closing)
		return spec->name;
	return sm_arena_printf(&counters->parsed.arena, "%.*s%s%s", (int)(closing - opening - 1), opening + 1,
			       closing[1] ? ":" : "", closing + 1);
}

static struct sm_error *add_source(struct sm_region_counters *counters, size_t first)
{
	struct sm_event_spec *specs = counters->parsed.specs.items, *spec = &specs[first];
	size_t members = 0;

	if (spec->pmu && spec->pmu->is_uncore)
		return sm_error_new(SM_ERROR_UNSUPPORTED,
				    "%s counts for a whole package, not for a thread; use `stackmeter stat -a`",
				    spec->name);
	for (size_t at = first; at < counters->parsed.specs.count; at++) {
		if (specs[at].source != spec->source)
			continue;
		members++;
		if (!spec->tool && !specs[at].levels_given && !sm_may_count_kernel(counters->machine.kernel))
			SM_TRY(sm_event_restrict_to_user(&counters->parsed, &specs[at]));
	}

	const char *name = members > 1 ? summed_name(counters, spec) : spec->name;
	SM_TRY_ALLOC(name);
	if (spec->attr.exclude_kernel && sm_event_is_in_kernel(&spec->attr))
		SM_TRY(sm_warn(&counters->warnings,
			       "%s stays 0, as it happens in the kernel; counting there needs no u modifier, and root "
			       "or kernel.perf_event_paranoid of 1 or less",
			       name));
	SM_TRY(add_counter(counters, (struct sm_region_counter){ name, unit_of(spec), spec->tool }));
	for (size_t at = first; at < counters->parsed.specs.count && !spec->tool; at++)
		if (specs[at].source == spec->source)
			SM_TRY(add_event(counters, &specs[at], 1));
	return NULL;
}

static struct sm_error *add_named(struct sm_region_counters *counters, const char *name)
{
	size_t first = counters->parsed.specs.count;

	if (!strcasecmp(name, WALL_TIME))
		return add_counter(counters, (struct sm_region_counter){ WALL_TIME, "ns", SM_TOOL_DURATION_TIME });
	if (!strcasecmp(name, MINUS_IRQS) || !strcasecmp(name, "instructions-minus-irqs"))
		return add_minus_irqs(counters);
	SM_TRY(parse_events(counters, name));
	for (size_t at = first; at < counters->parsed.specs.count; at++) {
		size_t earlier = first;

		while (counters->parsed.specs.items[earlier].source != counters->parsed.specs.items[at].source)
			earlier++;
		if (earlier == at)
			SM_TRY(add_source(counters, at));
	}
	return NULL;
}

/* Up to the first comma outside a {group} or a pmu/term,term/. The slash of mem:ADDRESS/LENGTH has no partner. */
static size_t name_length(const char *text)
{
	bool in_group = false, in_terms = false;
	size_t length = 0;

	for (; text[length] && (text[length] != ',' || in_group || in_terms); length++) {
		if (text[length] == '{' || text[length] == '}')
			in_group = text[length] == '{';
		in_terms ^= text[length] == '/' && !in_group && !sm_starts_with(text, "mem:");
	}
	return length;
}

/* Intel's top-down events share one register, which only the kernel can take apart, and `slots` must lead them. */
static struct sm_error *arrange_topdown(struct sm_region_counters *counters, struct sm_region_group *group)
{
	struct sm_region_event *events = &counters->events[group->first];
	uint32_t slots = 0, topdown = 0;

	while (topdown < group->count && !sm_event_needs_slots(&events[topdown].spec))
		topdown++;
	if (topdown == group->count)
		return NULL;
	while (slots < group->count && !sm_event_is_slots(&events[slots].spec))
		slots++;
	if (slots == group->count) {
		struct sm_event_spec spec = sm_slots_leader_of(&events[topdown].spec);

		spec.name = "slots";
		SM_TRY(add_event(counters, &spec, 0));
	}

	struct sm_region_event leader = events[slots];
	events[slots] = events[0];
	events[0] = leader;
	group->needs_syscall = true;
	return NULL;
}

static struct sm_error *check_fit(const struct sm_region_counters *counters, const struct sm_region_group *group)
{
	struct sm_event_spec specs[SM_REGION_MAX_EVENTS];

	if (group->count < 2 || !hardware_of(&counters->events[group->first].spec))
		return NULL;
	for (uint32_t i = 0; i < group->count; i++)
		specs[i] = counters->events[group->first + i].spec;

	struct sm_group_trial trial = sm_group_try(counters->pmus, specs, group->count, false);
	return trial.fit == SM_GROUP_FITS
		       ? NULL
		       : sm_group_explain(counters->pmus, specs, trial,
					  "regions cannot be multiplexed, so count it in another run");
}

struct sm_error *sm_region_counters_init(struct sm_region_counters *counters, struct sm_region_machine machine,
					 const char *names)
{
	*counters = (struct sm_region_counters){ .machine = machine };
	for (const char *at = names; *(at += strspn(at, ", \t\r\n"));) {
		size_t length = name_length(at);

		while (strchr(" \t\r\n", at[length - 1]))
			length--;

		const char *name = sm_arena_copy(&counters->parsed.arena, at, length);
		SM_TRY_ALLOC(name);
		SM_TRY(add_named(counters, name));
		at += length;
	}
	if (!counters->count)
		SM_TRY(add_named(counters, WALL_TIME));
	for (uint32_t i = 0; i < counters->group_count; i++) {
		SM_TRY(arrange_topdown(counters, &counters->groups[i]));
		SM_TRY(check_fit(counters, &counters->groups[i]));
	}
	return NULL;
}

void sm_region_counters_clear(struct sm_region_counters *counters)
{
	sm_warnings_clear(&counters->warnings);
	sm_event_list_clear(&counters->parsed);
	sm_pmus_free(counters->pmus);
}
