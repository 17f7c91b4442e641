/* The top-down formulas and events of each family of cores. */
#pragma once

#include "pmu/catalog/topdown.h"

/** NULL for what it does not have. Level 1 comes first, so a set may list those four without their names. */
typedef const char *const sm_topdown_formulas[SM_TMA_COUNT];

struct sm_topdown_event {
	const char *name, *terms;
};

enum { SM_CORE_SETS = 4 };

/** Of several formulas for one metric, the first whose events exist is used. Lists end with a zeroed item. */
struct sm_core {
	const char *pattern;
	const char *pmu; /* on a hybrid CPU */
	const struct sm_topdown_event *events[SM_CORE_SETS];
	const char *const *formulas[SM_CORE_SETS];
	const char *const *sampled; /* for call paths, in place of those whose events cannot sample on their own */
};

extern const struct sm_core sm_intel_cores[], sm_amd_cores[], sm_arm_cores[];

/** For any CPU whose kernel offers the topdown-* events. */
extern sm_topdown_formulas sm_hardware_shares;

/* max() gives its second argument for a NaN, so this order keeps an unknown share unknown. */
#define SM_REST(whole, part) "max(0, tma_" #whole " - tma_" #part ")"
#define SM_RESTS_OF_LEVEL_2                                                \
	[SM_TMA_FETCH_BANDWIDTH] = SM_REST(frontend_bound, fetch_latency), \
	[SM_TMA_CLEARS] = SM_REST(bad_speculation, branch_mispredicts),    \
	[SM_TMA_CORE] = SM_REST(backend_bound, memory_bound), [SM_TMA_LIGHT] = SM_REST(retiring, heavy_operations)
#define SM_MISPREDICTS_BY_PART [SM_TMA_MISPREDICTS] = "tma_mispredicts_part * tma_bad_speculation"
#define SM_MEMORY_BY_PART [SM_TMA_MEMORY] = "tma_memory_part * tma_backend_bound"
