/* Gives the hot code its top-down shares and its data from a run, and decides what is a finding. */
#include <math.h>

#include "analysis/diagnosis/diagnosis.h"
#include "analysis/diagnosis/vote.h"
#include "analysis/estimate.h"
#include "base/memory.h"
#include "base/text.h"

#define LEAST_STAKE 0.02
#define LEAST_SURE_STAKE 0.01
#define LEAST_HEAVY 0.2
#define LEAST_ROUGH 0.3 /* as rough shares leave some losses out, a lead over the others says less */
#define LEAST_DATA 0.3

enum { FEWEST_ACCESSES = 10 };

const char *const sm_rough_metrics[] = { "mispredict_cost", "frontend_cycles_idle", "backend_cycles_idle",
					 "cache_miss_cost", NULL };
static const enum sm_topdown rough_nodes[] = { SM_TMA_BAD_SPECULATION, SM_TMA_FRONTEND, SM_TMA_BACKEND, SM_TMA_MEMORY };

struct run {
	struct sm_diagnosis *diagnosis;
	struct sm_profile *profile;
	struct sm_node_groups groups; /* 0 is all else, and then one for each suspect */
	struct sm_view *view;
};

static void run_clear(struct run *run)
{
	sm_view_free(run->view);
	sm_vec_clear(&run->groups.names);
	free(run->groups.of_node);
}

static uint8_t group_of(const struct run *run, const char *function)
{
	__auto_type suspects = &run->diagnosis->suspects;
	uint8_t rest = 0;

	sm_vec_each (suspect, suspects) {
		uint8_t group = (uint8_t)(suspect - suspects->items + 1);

		if (suspect->activity != SM_IN_CODE)
			continue;
		if (suspect->function && !strcmp(suspect->function, function))
			return group;
		rest = suspect->function ? rest : group;
	}
	return rest;
}

/* Each row is named by its group's number. */
static struct sm_error *make_view(struct run *run)
{
	const struct sm_profile *profile = run->profile;
	SM_SCOPED(sm_activities) activities = { profile, &run->diagnosis->patterns };
	struct sm_doing doing;

	for (size_t group = 0; group <= run->diagnosis->suspects.count; group++) {
		const char *name = sm_arena_printf(&run->diagnosis->arena, "%zu", group);

		SM_TRY_ALLOC(name);
		SM_TRY(sm_vec_push(&run->groups.names, name));
	}
	SM_TRY_ALLOC(run->groups.of_node = sm_calloc_table(profile->tree->count, 1));
	sm_vec_each (cell, &profile->cells) {
		if (profile->events.items[cell->event].waiting || run->groups.of_node[cell->node])
			continue;
		SM_TRY(sm_activity_of(&activities, cell, &doing));
		if (doing.activity == SM_IN_CODE && cell->node)
			run->groups.of_node[cell->node] = group_of(run, sm_profile_string(profile, doing.function));
	}
	return sm_view_new(profile, &(struct sm_view_opts){ SM_BY_FUNCTION, .groups = &run->groups, .self_only = true },
			   &run->view);
}

static struct sm_suspect *suspect_of(const struct run *run, sm_row_id row)
{
	size_t group = strtoul(sm_view_label(run->view, row)->name, NULL, 10);

	return group ? &run->diagnosis->suspects.items[group - 1] : NULL;
}

/* A function that ran on several core types is judged on the one where it spent most cycles. */
static struct sm_error *find_core_type(const struct run *run, sm_row_id row, const char **event_name)
{
	SM_AUTO_FREE uint32_t *cycles = calloc(run->profile->events.count + 1, sizeof(*cycles));
	double most = 0;
	size_t count = 0;

	SM_TRY_ALLOC(cycles);
	sm_error_free(sm_match_events(run->profile, "cycles", cycles, &count));
	*event_name = NULL;
	if (count < 2)
		return NULL;
	while (count--) {
		const struct sm_event *event = &run->profile->events.items[cycles[count]];
		double amount = (double)sm_view_amount(run->view, row, SM_SELF, cycles[count]).value * event->scale;

		*event_name = amount >= most ? event->name : *event_name;
		most = fmax(most, amount);
	}
	return NULL;
}

static enum sm_topdown node_of(const struct sm_metric *metric)
{
	for (size_t i = 0; sm_rough_metrics[i]; i++)
		if (!strcmp(sm_rough_metrics[i], metric->base_name))
			return rough_nodes[i];
	return sm_topdown_find(metric->base_name);
}

/* The costs of misses are all that such a CPU has to say about level 2. */
static void complete_rough_shares(struct sm_suspect *suspect)
{
	struct sm_share *shares = suspect->shares, memory = shares[SM_TMA_MEMORY];

	suspect->is_inferred = true;
	if (isnan(shares[SM_TMA_BACKEND].value))
		shares[SM_TMA_BACKEND] = memory;
	if (memory.low >= shares[SM_TMA_BACKEND].low / 2) {
		shares[SM_TMA_MEMORY] = memory.value < shares[SM_TMA_BACKEND].value ? memory : shares[SM_TMA_BACKEND];
		shares[SM_TMA_CORE] = (struct sm_share){ 0 };
	}
	shares[SM_TMA_MISPREDICTS] = shares[SM_TMA_BAD_SPECULATION];
	shares[SM_TMA_CLEARS] = (struct sm_share){ 0 };
}

static struct sm_error *take_shares(const struct run *run, const struct sm_metrics *metrics, bool are_rough)
{
	SM_AUTO(sm_estimator) *estimator = NULL;

	SM_TRY(sm_estimator_new(run->view, metrics, &estimator));
	for (sm_row_id row = 1; row < run->view->rows.count; row++) {
		struct sm_suspect *suspect = suspect_of(run, row);

		if (!suspect)
			continue;
		if (run->profile == run->diagnosis->profile)
			SM_TRY(find_core_type(run, row, &suspect->core_type));
		sm_vec_each (metric, &metrics->list) {
			enum sm_topdown node = are_rough ? node_of(metric) : sm_topdown_find(metric->base_name);

			if (node == SM_TMA_NONE ||
			    (metric->pmu && suspect->core_type && !sm_starts_with(suspect->core_type, metric->pmu)))
				continue;

			struct sm_share share =
				sm_estimate_share(estimator, row, (uint32_t)(metric - metrics->list.items));
			if (isnan(suspect->shares[node].value))
				suspect->shares[node] = share;
			run->diagnosis->has_counters = true;
		}
		if (are_rough)
			complete_rough_shares(suspect);
	}
	return NULL;
}

/* Those of @wanted, which ends in NULL, that the run has the events for. */
static struct sm_error *measure_named(const struct run *run, const char *const *wanted, bool are_rough)
{
	SM_AUTO_FREE sm_names names = { 0 };
	SM_AUTO(sm_metrics) *metrics = NULL;
	struct sm_warnings *warnings = &run->profile->warnings, kept = *warnings;

	*warnings = (struct sm_warnings){ 0 }; /* a core type that lacks one is no news to the user */

	struct sm_error *error = NULL;
	for (const char *const *name = wanted; *name && !error; name++) {
		SM_AUTO(sm_metrics) *trial = NULL;
		SM_AUTO(sm_error) *lack = sm_metrics_bind(
			run->profile, &(struct sm_metric_opts){ .selected = { (const char **)name, 1 } }, &trial);

		error = lack ? NULL : sm_vec_push(&names, *name);
	}
	if (names.count && !error)
		error = sm_metrics_bind(run->profile, &(struct sm_metric_opts){ .selected = names }, &metrics);
	sm_warnings_clear(warnings);
	*warnings = kept;
	return error || !metrics ? error : take_shares(run, metrics, are_rough);
}

static struct sm_error *take_data(const struct run *run, struct sm_suspect *suspect)
{
	const struct sm_profile *profile = run->profile;
	uint32_t latency = sm_profile_find_event(profile, SM_LATENCY_NAME);
	uint64_t whole = 0, samples = 0;
	SM_SCOPED(sm_vote) names = { 0 };

	sm_vec_each (cell, &profile->cells) {
		if (cell->event != latency ||
		    run->groups.of_node[cell->node] != suspect - run->diagnosis->suspects.items + 1)
			continue;

		const struct sm_frame *frame = sm_profile_frame(profile, sm_tree_frame(profile->tree, cell->node));
		whole += cell->value;
		samples += cell->samples;
		if (frame->flags & SM_FRAME_DATA)
			SM_TRY(sm_vote_cast(&names, frame->name, (double)cell->value));
	}

	const char *best = sm_profile_string(profile, (sm_string_id)names.winner);
	if (!names.most || samples < FEWEST_ACCESSES || (double)names.most < LEAST_DATA * (double)whole ||
	    !strcmp(best, "[unknown]"))
		return NULL;
	suspect->data_share = (double)names.most / (double)whole;
	SM_TRY_ALLOC(suspect->data = sm_arena_strdup(&run->diagnosis->arena, best));
	return NULL;
}

static void find_path(struct sm_suspect *suspect)
{
	const struct sm_share *shares = suspect->shares;
	enum sm_topdown node = sm_topdown_bottleneck(shares);

	suspect->depth = 0;
	if (node != SM_TMA_NONE && suspect->is_inferred && !(shares[node].low > LEAST_ROUGH))
		return;
	if (node == SM_TMA_NONE && shares[SM_TMA_RETIRING].low > 2 * LEAST_HEAVY) {
		suspect->path[suspect->depth++] = SM_TMA_RETIRING;
		if (shares[SM_TMA_HEAVY].low > LEAST_HEAVY &&
		    shares[SM_TMA_HEAVY].value > shares[SM_TMA_RETIRING].value / 2)
			suspect->path[suspect->depth++] = SM_TMA_HEAVY;
	}
	for (; node != SM_TMA_NONE; node = sm_topdown_narrow(shares, node))
		suspect->path[suspect->depth++] = node;
}

/* Level 3 is of cycles, so it does not set the stake. */
static struct sm_share stake_of(const struct sm_suspect *suspect)
{
	if (suspect->activity != SM_IN_CODE)
		return suspect->time;
	if (!suspect->depth || suspect->path[suspect->depth - 1] == SM_TMA_RETIRING)
		return (struct sm_share){ 0 };
	return sm_share_product(suspect->time, suspect->shares[suspect->path[suspect->depth > 1]]);
}

static int largest_first(const void *a, const void *b)
{
	const struct sm_suspect *x = a, *y = b;

	return SM_COMPARE(y->stake.value, x->stake.value) ?: SM_COMPARE(y->time.value, x->time.value)
		       ?: strcmp(x->function ?: "", y->function ?: "");
}

static void rank(struct sm_diagnosis *diagnosis)
{
	diagnosis->finding_count = 0;
	sm_vec_each (suspect, &diagnosis->suspects) {
		sm_topdown_complete(suspect->shares);
		find_path(suspect);
		suspect->stake = stake_of(suspect);
		if (!(suspect->stake.value >= LEAST_STAKE && suspect->stake.low >= LEAST_SURE_STAKE))
			suspect->stake = (struct sm_share){ 0 };
		diagnosis->finding_count += suspect->stake.value > 0;
	}
	sm_vec_sort(&diagnosis->suspects, largest_first);
}

struct sm_error *sm_diagnosis_measure(struct sm_diagnosis *diagnosis, struct sm_profile *profile)
{
	SM_SCOPED(run) run = { diagnosis, profile };
	SM_AUTO(sm_metrics) *metrics = NULL;
	const char *parts[SM_TMA_COUNT - SM_TMA_MISPREDICTS_PART + 1] = { 0 };

	SM_TRY(make_view(&run));
	SM_TRY(sm_metrics_bind(profile, &(struct sm_metric_opts){ 0 }, &metrics));
	SM_TRY(take_shares(&run, metrics, false));
	for (enum sm_topdown node = SM_TMA_MISPREDICTS_PART; node < SM_TMA_COUNT; node++)
		parts[node - SM_TMA_MISPREDICTS_PART] = sm_topdown_nodes[node].name;
	SM_TRY(measure_named(&run, parts, false));
	if (!diagnosis->has_counters)
		SM_TRY(measure_named(&run, sm_rough_metrics, true));
	sm_vec_each (suspect, &diagnosis->suspects) {
		find_path(suspect);
		if (profile->data_rows && suspect->depth && suspect->path[0] == SM_TMA_BACKEND &&
		    suspect->path[suspect->depth - 1] != SM_TMA_CORE)
			SM_TRY(take_data(&run, suspect));
	}
	rank(diagnosis);
	return NULL;
}

double sm_diagnosis_open_stake(const struct sm_diagnosis *diagnosis, enum sm_topdown node)
{
	double stake = 0;

	sm_vec_each (suspect, &diagnosis->suspects) {
		double part = suspect->time.value * suspect->shares[node].value;

		if (suspect->depth && suspect->path[suspect->depth - 1] == node && part >= LEAST_STAKE)
			stake += part;
	}
	return stake;
}
