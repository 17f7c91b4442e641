#include "analysis/compare/settings.h"

#include "analysis/matcher.h"

struct pair {
	struct sm_profile *merged;
	const struct sm_profile *profile;
	const char *first_name, *name;
	uint32_t *columns;
};

struct sm_error *sm_settings_adopt(struct sm_profile *merged, const struct sm_profile *first)
{
	struct sm_origin *origin = &merged->origin;
	const char **texts[] = { &origin->hostname,  &origin->kernel,  &origin->arch,  &origin->cpuid,
				 &origin->cpu_model, &origin->command, &origin->target };

	*origin = first->origin;
	for (size_t i = 0; i < SM_COUNT(texts); i++)
		SM_TRY(sm_profile_keep(merged, texts[i]));
	merged->format = first->format;
	merged->has_call_paths = first->has_call_paths;
	sm_vec_each (event, &first->events) {
		struct sm_event copy = *event;
		uint32_t index;

		copy.scale = 1;
		copy.decimals = 0;
		copy.has_counted = false;
		SM_TRY(sm_profile_add_event(merged, copy, &index));
	}
	return NULL;
}

static bool is_taken(const struct pair *pair, uint32_t column)
{
	for (size_t i = 0; i < pair->profile->events.count; i++)
		if (pair->columns[i] == column)
			return true;
	return false;
}

static void match_by_name(const struct pair *pair)
{
	for (size_t i = 0; i < pair->profile->events.count; i++)
		pair->columns[i] = SM_NONE;
	for (size_t i = 0; i < pair->profile->events.count; i++)
		for (uint32_t column = 0; column < pair->merged->events.count && pair->columns[i] == SM_NONE; column++)
			if (!strcmp(pair->profile->events.items[i].name, pair->merged->events.items[column].name) &&
			    !is_taken(pair, column))
				pair->columns[i] = column;
}

/* The one event of @profile that @name is another spelling of, or SM_NONE. */
static uint32_t find_spelling(const struct sm_profile *profile, const char *name)
{
	uint32_t found[SM_MAX_EVENTS];
	size_t count = 0;
	SM_AUTO(sm_error) *no_match = sm_match_events(profile, name, found, &count);

	return !no_match && count == 1 ? *found : SM_NONE;
}

static struct sm_error *pair_spellings(const struct pair *pair, uint32_t event, uint32_t column)
{
	if (event == SM_NONE || column == SM_NONE || pair->columns[event] != SM_NONE || is_taken(pair, column))
		return NULL;
	pair->columns[event] = column;
	return sm_warn(&pair->merged->warnings,
		       "%s is compared with %s; their settings differ, which may explain a change. Record both sides "
		       "with the same events.",
		       pair->merged->events.items[column].name, pair->profile->events.items[event].name);
}

static struct sm_error *match_by_spelling(const struct pair *pair)
{
	const struct sm_profile *ours = pair->merged, *theirs = pair->profile;

	for (uint32_t event = 0; event < theirs->events.count; event++)
		if (pair->columns[event] == SM_NONE)
			SM_TRY(pair_spellings(pair, event, find_spelling(ours, theirs->events.items[event].name)));
	for (uint32_t column = 0; column < ours->events.count; column++)
		if (!is_taken(pair, column))
			SM_TRY(pair_spellings(pair, find_spelling(theirs, ours->events.items[column].name), column));
	return NULL;
}

static const char *unit_of(const struct sm_event *event)
{
	return event->period_missing ? "samples with no period" : event->unit;
}

static struct sm_error *refuse(const struct pair *pair, const struct sm_event *ours, const struct sm_event *theirs)
{
	return sm_error_new(
		SM_ERROR_USAGE,
		"%s has %s (unit: %s) but %s has %s (unit: %s); different events or units cannot be compared",
		pair->first_name, ours->name, unit_of(ours), pair->name, theirs->name, unit_of(theirs));
}

static struct sm_error *warn_of_missing(const struct pair *pair, const struct sm_event *event)
{
	return sm_warn(&pair->merged->warnings,
		       "%s is left out, as not every run has it. Record both sides with the same events.", event->name);
}

static bool same_settings(const struct sm_event *a, const struct sm_event *b)
{
	if (a->weight != b->weight ||
	    (a->rate && b->rate && (a->rate != b->rate || a->by_frequency != b->by_frequency)))
		return false;
	return !a->has_encoding || !b->has_encoding ||
	       (a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
		a->precise == b->precise);
}

static struct sm_error *check_event(const struct pair *pair, struct sm_event *ours, const struct sm_event *theirs)
{
	if (strcmp(unit_of(ours), unit_of(theirs)) != 0)
		return refuse(pair, ours, theirs);
	ours->wait_grain = SM_MAX(ours->wait_grain, theirs->wait_grain);
	if (same_settings(ours, theirs))
		return NULL;
	if (ours->weight == SM_WEIGHT_EXACT)
		ours->weight = theirs->weight;
	return sm_warn(
		&pair->merged->warnings,
		"%s was not measured with the same settings in all runs, which may explain a change. Record both "
		"sides the same way.",
		ours->name);
}

static struct sm_error *check_events(const struct pair *pair)
{
	size_t matched = 0;

	for (size_t i = 0; i < pair->profile->events.count; i++) {
		const struct sm_event *event = &pair->profile->events.items[i];

		matched += pair->columns[i] != SM_NONE;
		SM_TRY(pair->columns[i] == SM_NONE
			       ? warn_of_missing(pair, event)
			       : check_event(pair, &pair->merged->events.items[pair->columns[i]], event));
	}
	if (!matched)
		return refuse(pair, pair->merged->events.items, pair->profile->events.items);
	for (uint32_t column = 0; column < pair->merged->events.count; column++)
		if (!is_taken(pair, column))
			SM_TRY(warn_of_missing(pair, &pair->merged->events.items[column]));
	return NULL;
}

static struct sm_error *check_machine(const struct pair *pair)
{
	const struct sm_origin *ours = &pair->merged->origin, *theirs = &pair->profile->origin;
	const struct {
		const char *what, *ours, *theirs;
	} facts[] = {
		{ "CPUs", ours->cpu_model, theirs->cpu_model },
		{ "CPUs", ours->cpuid, theirs->cpuid },
		{ "CPUs", ours->arch, theirs->arch },
		{ "kernels", ours->kernel, theirs->kernel },
	};

	for (size_t i = 0; i < SM_COUNT(facts); i++)
		if (facts[i].ours && facts[i].theirs && strcmp(facts[i].ours, facts[i].theirs) != 0)
			return sm_warn(
				&pair->merged->warnings,
				"the runs come from different %s (%s, and %s), which may explain a change. Record "
				"both sides on one machine.",
				facts[i].what, facts[i].ours, facts[i].theirs);
	if (ours->cpus_online && theirs->cpus_online && ours->cpus_online != theirs->cpus_online)
		return sm_warn(&pair->merged->warnings,
			       "the runs had different numbers of CPUs (%u and %u), which may explain a change. Record "
			       "both sides on one machine.",
			       ours->cpus_online, theirs->cpus_online);
	return NULL;
}

static struct sm_error *check_recording(const struct pair *pair)
{
	if (pair->merged->has_call_paths != pair->profile->has_call_paths)
		SM_TRY(sm_warn(
			&pair->merged->warnings,
			"the settings differ: only some runs have call paths, so paths do not match. Compare with "
			"--by function, or record both sides the same way."));
	if (pair->merged->origin.system_wide != pair->profile->origin.system_wide)
		SM_TRY(sm_warn(
			&pair->merged->warnings,
			"the settings differ: only some runs cover the whole system. Record both sides the same way."));
	return NULL;
}

struct sm_error *sm_settings_match(struct sm_profile *merged, const char *first_name, const struct sm_profile *profile,
				   const char *name, uint32_t *columns)
{
	struct pair pair = { .merged = merged, .profile = profile, .first_name = first_name, .name = name };

	pair.columns = columns;
	match_by_name(&pair);
	SM_TRY(match_by_spelling(&pair));
	SM_TRY(check_events(&pair));
	SM_TRY(check_machine(&pair));
	return check_recording(&pair);
}
