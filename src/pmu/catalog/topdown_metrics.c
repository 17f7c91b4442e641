/* Adds the top-down formulas of a catalogue's CPU to it. */
#include "base/buf.h"
#include "pmu/catalog/builtin.h"
#include "pmu/catalog/cores.h"

static const char *groups_of(struct sm_catalog *catalog, const struct sm_topdown_node *node)
{
	int level = node->parent == SM_TMA_NONE ? 1 : sm_topdown_nodes[node->parent].parent == SM_TMA_NONE ? 2 : 3;
	SM_SCOPED(sm_buf) groups = { 0 };

	sm_buf_printf(&groups, "TopdownL%d", level);
	if (catalog->cpu.vendor == SM_VENDOR_AMD)
		sm_buf_printf(&groups, ";PipelineL%d", level);
	if (level > 1)
		sm_buf_printf(&groups, ";%s_group", sm_topdown_nodes[node->parent].name);
	return groups.failed ? NULL : sm_arena_strdup(&catalog->arena, groups.data);
}

static struct sm_error *add_formulas(struct sm_catalog *catalog, const char *pmu, const char *const *formulas,
				     bool for_sampling)
{
	for (enum sm_topdown i = 0; formulas && i < SM_TMA_COUNT; i++) {
		const struct sm_topdown_node *node = &sm_topdown_nodes[i];
		struct sm_metric_def metric = {
			node->name,
			formulas[i],
			node->description,
			"%",
			.threshold = node->threshold,
			.verdict = node->verdict,
			.pmu = pmu,
			.scale = 100,
			.better = i == SM_TMA_RETIRING || i == SM_TMA_LIGHT ? SM_BETTER_HIGHER : SM_BETTER_LOWER,
			.shown = sm_topdown_is_part(i) ? SM_SHOWN_ON_REQUEST : SM_SHOWN_BY_DEFAULT,
			.for_sampling = for_sampling,
			.rank = SM_RANK_BUILT_IN,
		};

		if (!formulas[i])
			continue;
		SM_TRY_ALLOC(metric.groups = sm_topdown_is_part(i) ? "" : groups_of(catalog, node));
		SM_TRY(sm_catalog_add_metric(catalog, metric));
	}
	return NULL;
}

static struct sm_error *add_core(struct sm_catalog *catalog, const struct sm_core *core)
{
	for (size_t set = 0; set < SM_CORE_SETS; set++) {
		for (const struct sm_topdown_event *event = core->events[set]; event && event->name; event++)
			SM_TRY(sm_catalog_add_event(
				catalog,
				(struct sm_event_def){ .name = event->name,
						       .terms = event->terms,
						       .description = "An input of the built-in top-down formulas",
						       .pmu = core->pmu,
						       .rank = SM_RANK_BUILT_IN }));
		SM_TRY(add_formulas(catalog, core->pmu, core->formulas[set], false));
	}
	return add_formulas(catalog, core->pmu, core->sampled, true);
}

struct sm_error *sm_builtin_add_topdown(struct sm_catalog *catalog)
{
	static const struct sm_core *const of_vendor[] = {
		[SM_VENDOR_INTEL] = sm_intel_cores, [SM_VENDOR_AMD] = sm_amd_cores, [SM_VENDOR_ARM] = sm_arm_cores
	};
	const struct sm_core *last = NULL;

	for (const struct sm_core *core = of_vendor[catalog->cpu.vendor]; core && core->pattern; core++) {
		if ((last && sm_same_pmu(last->pmu, core->pmu)) || !sm_cpu_matches(&catalog->cpu, core->pattern))
			continue;
		SM_TRY(add_core(catalog, core));
		last = core;
	}
	catalog->knows_topdown = last;
	return last ? NULL : add_formulas(catalog, NULL, sm_hardware_shares, false);
}
