#include "pmu/catalog/builtin.h"

#define DEFAULT .shown = SM_SHOWN_BY_DEFAULT
#define LAST_RESORT .shown = SM_SHOWN_IF_NO_OTHER
#define HIGHER .better = SM_BETTER_HIGHER
#define LOWER .better = SM_BETTER_LOWER
#define PERCENT .scale = 100

/* A task's clock and a CPU's both measure CPU time, and an input may have either. */
#define ON_EITHER_CLOCK(name, before, after, ...)             \
	{ name, before "task\\-clock" after, __VA_ARGS__ },   \
	{                                                     \
		name, before "cpu\\-clock" after, __VA_ARGS__ \
	}

/* clang-format off */
static const struct sm_metric_def metrics[] = {
	{ "ipc", "instructions / cycles", "Instructions per cycle", "", "Default;Pipeline", DEFAULT, HIGHER },
	{ "cpi", "cycles / instructions", "Cycles per instruction", "", "Pipeline", LOWER },
	ON_EITHER_CLOCK("ghz", "cycles / ", "", "Clock rate while running", "GHz", "Default;Pipeline", DEFAULT),
	{ "cache_miss_rate", "cache\\-misses / cache\\-references",
	  "Share of cache references that miss; which cache depends on the CPU", "%", "Cache", PERCENT, DEFAULT, LOWER },
	{ "cache_mpki", "1000 * cache\\-misses / instructions", "Cache misses per thousand instructions", "", "Cache",
	  DEFAULT, LOWER },
	{ "branch_miss_rate", "branch\\-misses / branches", "Share of branches that are mispredicted", "%",
	  "Default;Branch", PERCENT, DEFAULT, LOWER },
	{ "branch_mpki", "1000 * branch\\-misses / instructions", "Mispredicted branches per thousand instructions", "",
	  "Branch", DEFAULT, LOWER },
	{ "mispredict_rate", "mispredicts / branches", "Share of a recording's branch records that were mispredicted", "%",
	  "", PERCENT, DEFAULT, LOWER },
	{ "l1d_miss_rate", "L1\\-dcache\\-load\\-misses / L1\\-dcache\\-loads",
	  "Share of loads that miss the first-level data cache", "%", "Cache", PERCENT, DEFAULT, LOWER },
	{ "l1i_miss_rate", "L1\\-icache\\-load\\-misses / L1\\-icache\\-loads",
	  "Share of fetches that miss the first-level instruction cache", "%", "Cache", PERCENT, DEFAULT, LOWER },
	{ "llc_miss_rate", "LLC\\-load\\-misses / LLC\\-loads", "Share of last-level cache loads that miss", "%",
	  "Cache", PERCENT, DEFAULT, LOWER },
	{ "l1_prefetch_miss_rate", "L1\\-dcache\\-prefetch\\-misses / L1\\-dcache\\-prefetches",
	  "Share of first-level data prefetches that miss", "%", "Cache", PERCENT, DEFAULT, LOWER },
	{ "dtlb_miss_rate", "dTLB\\-load\\-misses / dTLB\\-loads", "Share of loads that miss the data TLB", "%", "TLB",
	  PERCENT, DEFAULT, LOWER },
	{ "itlb_miss_rate", "iTLB\\-load\\-misses / iTLB\\-loads", "Share of instruction TLB lookups that miss", "%",
	  "TLB", PERCENT, DEFAULT, LOWER },
	{ "frontend_cycles_idle", "stalled\\-cycles\\-frontend / cycles", "Share of cycles stalled in the front end",
	  "%", "Pipeline", PERCENT, DEFAULT, LOWER },
	{ "backend_cycles_idle", "stalled\\-cycles\\-backend / cycles", "Share of cycles stalled in the back end", "%",
	  "Pipeline", PERCENT, DEFAULT, LOWER },
	{ "mispredict_cost", "min(1, 15 * branch\\-misses / cycles)",
	  "A rough share of cycles lost to mispredicted branches, at 15 cycles each", "%", "", PERCENT, LOWER },
	{ "cache_miss_cost", "min(1, 20 * cache\\-misses / cycles)",
	  "A rough share of cycles lost to cache misses, at 20 cycles each as they overlap", "%", "", PERCENT, LOWER },
	{ "stalled_cycles_per_instruction", "max(stalled\\-cycles\\-frontend, stalled\\-cycles\\-backend) / instructions",
	  "Stalled cycles per instruction, at the end of the pipeline that stalls more", "", "Pipeline", LOWER },

	ON_EITHER_CLOCK("CPUs_utilized", "", " / (duration_time * 1e9)", "CPU time over elapsed time", "CPUs",
			"Default;Software", DEFAULT),
	ON_EITHER_CLOCK("page_faults_per_second", "page\\-faults * 1e9 / ", "", "Page faults per second of CPU time",
			"/s", "Default;Software", DEFAULT, LOWER),
	ON_EITHER_CLOCK("cs_per_second", "context\\-switches * 1e9 / ", "", "Context switches per second of CPU time",
			"/s", "Default;Software", DEFAULT, LOWER),
	ON_EITHER_CLOCK("migrations_per_second", "cpu\\-migrations * 1e9 / ", "",
			"Moves to another CPU per second of CPU time", "/s", "Default;Software", DEFAULT, LOWER),
	ON_EITHER_CLOCK("minor_faults_per_second", "minor\\-faults * 1e9 / ", "",
			"Page faults that need no I/O, per second of CPU time", "/s", "", DEFAULT, LOWER),
	ON_EITHER_CLOCK("major_faults_per_second", "major\\-faults * 1e9 / ", "",
			"Page faults that wait for I/O, per second of CPU time", "/s", "", DEFAULT, LOWER),

	{ "cache_misses_per_kcycle", "1000 * cache\\-misses / cycles", "Cache misses per thousand cycles",
	  LAST_RESORT, LOWER },
	{ "branch_misses_per_kcycle", "1000 * branch\\-misses / cycles", "Mispredicted branches per thousand cycles",
	  LAST_RESORT, LOWER },
	{ "page_faults_per_mcycle", "1e6 * page\\-faults / cycles", "Page faults per million cycles",
	  LAST_RESORT, LOWER },
	ON_EITHER_CLOCK("instructions_per_ns", "instructions / ", "", "Instructions per nanosecond of CPU time",
			LAST_RESORT, HIGHER),

	{ "insn_per_cycle", "instructions / cycles", "Instructions per cycle: perf's name for ipc", HIGHER },
	ON_EITHER_CLOCK("cycles_frequency", "cycles / ", "", "Clock rate while running: perf's name for ghz", "GHz"),
	ON_EITHER_CLOCK("branch_frequency", "branches / ", "", "Branches per CPU time", "M/s", .scale = 1000),
};
/* clang-format on */

struct sm_error *sm_builtin_add_common(struct sm_catalog *catalog)
{
	for (size_t i = 0; i < SM_COUNT(metrics); i++) {
		struct sm_metric_def metric = metrics[i];

		metric.rank = SM_RANK_BUILT_IN;
		SM_TRY(sm_catalog_add_metric(catalog, metric));
	}
	return NULL;
}
