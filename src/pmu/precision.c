#include "pmu/precision.h"

#include "pmu/catalog/catalog.h"

/* Event codes of Intel's cores. Those that count at retirement start at 0xc0. */
enum { INTEL_CYCLES = 0x3c, FIRST_RETIRED = 0xc0 };

/* Cores by caps/pmu_name: those whose PEBS takes only retirement events (Linux commit 86a04461a99f). */
static const char retired_only[] = "sandybridge;ivybridge;haswell;broadwell;skylake";
static const char any_event[] = "icelake;sapphire_rapids;granite_rapids;alderlake_hybrid;meteorlake_hybrid;"
				"lunarlake_hybrid;gracemont;crestmont";

static bool is_generic_of_retirement(uint64_t config)
{
	config &= PERF_HW_EVENT_MASK;
	return config == PERF_COUNT_HW_CPU_CYCLES || config == PERF_COUNT_HW_INSTRUCTIONS ||
	       config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS || config == PERF_COUNT_HW_BRANCH_MISSES;
}

static bool is_raw_of_retirement(uint64_t config)
{
	enum { FIXED_INSTRUCTIONS = 0x100 };
	uint8_t code = (uint8_t)config;

	return code == INTEL_CYCLES || code >= FIRST_RETIRED || config == FIXED_INSTRUCTIONS;
}

/* Of the generic cache events, only loads, stores and branches as such are counted at retirement. */
static bool is_cache_of_retirement(uint64_t config)
{
	uint8_t cache = (uint8_t)config, result = (uint8_t)(config >> 16);

	if (cache == PERF_COUNT_HW_CACHE_L1D || cache == PERF_COUNT_HW_CACHE_DTLB)
		return result == PERF_COUNT_HW_CACHE_RESULT_ACCESS;
	return cache == PERF_COUNT_HW_CACHE_BPU;
}

bool sm_precise_names_cause(bool is_intel, uint32_t type, uint64_t config)
{
	if (type == PERF_TYPE_HARDWARE)
		return is_generic_of_retirement(config);
	if (type == PERF_TYPE_HW_CACHE)
		return is_cache_of_retirement(config);
	return !is_intel || is_raw_of_retirement(config);
}

enum sm_precision sm_event_precision(const struct sm_pmus *pmus, const struct sm_event_spec *spec)
{
	const struct perf_event_attr *attr = &spec->attr;
	SM_SCOPED(sm_buf) core = { 0 };

	if (!spec->pmu || !spec->pmu->is_core || !sm_pmu_text(pmus, spec->pmu, "caps", "pmu_name", &core))
		return SM_PRECISION_UNKNOWN;
	if (sm_groups_contain(retired_only, sm_buf_text(&core)) &&
	    !sm_precise_names_cause(true, attr->type, attr->config))
		return SM_PRECISION_SILENT;
	if (sm_groups_contain(any_event, sm_buf_text(&core)) && attr->type == PERF_TYPE_HARDWARE &&
	    is_generic_of_retirement(attr->config))
		return SM_PRECISION_KNOWN;
	return SM_PRECISION_UNKNOWN;
}
