#include "pmu/generic.h"

#include "base/text.h"

#define HARDWARE(config) "hardware", PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) "software", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define TOOL(tool) "tool", PERF_TYPE_MAX, SM_TOOL_##tool

static const struct {
	const char *name, *alias, *kind;
	uint32_t type, config;
	const char *description;
} named[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Clock cycles while running" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "Retired instructions" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES), "Cache accesses; which cache depends on the CPU" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "Misses of that cache" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Retired branches" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Mispredicted branches" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Cycles of the bus clock" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "Cycles with nothing to issue" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "Cycles in which the back end took no work" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at a rate that frequency scaling leaves alone" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Time on a CPU" },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "Time that the task ran" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Context switches" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for I/O" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses that the kernel completed" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated" },
	{ "dummy", NULL, SOFTWARE(DUMMY), "Counts nothing" },
	{ "bpf-output", NULL, SOFTWARE(BPF_OUTPUT), "Records written by BPF programs" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "Context switches to another cgroup" },
	{ "duration_time", NULL, TOOL(DURATION_TIME), "Elapsed time" },
	{ "user_time", NULL, TOOL(USER_TIME), "CPU time in user space" },
	{ "system_time", NULL, TOOL(SYSTEM_TIME), "CPU time in the kernel" },
};

enum { SPELLINGS = 5, LOAD = 1, STORE = 2, PREFETCH = 4 };

/* The three parts of a cache event's name, each in the order of the kernel's numbers. */
static const char *const caches[][SPELLINGS] = {
	{ "L1-dcache", "l1-d", "l1d", "L1-data" },
	{ "L1-icache", "l1-i", "l1i", "L1-instruction" },
	{ "LLC", "L2" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "bpu", "btb", "bpc" },
	{ "node" },
};
static const char *const operations[][SPELLINGS] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches", "speculative-read", "speculative-load" },
};
static const char *const results[][SPELLINGS] = { { "refs", "reference", "ops", "access" }, { "misses", "miss" } };
static const uint8_t possible[] = {
	LOAD | STORE | PREFETCH, LOAD | PREFETCH, LOAD | STORE | PREFETCH, LOAD | STORE | PREFETCH, LOAD, LOAD,
	LOAD | STORE | PREFETCH,
};

/* Steps over one part and its dash, and returns its number; or -1. */
static int take_part(const char **text, const char *const (*parts)[SPELLINGS], size_t count)
{
	for (size_t part = 0; part < count; part++) {
		for (const char *const *spelling = parts[part]; *spelling; spelling++) {
			size_t length = strlen(*spelling);

			if (strncasecmp(*text, *spelling, length) != 0 || ((*text)[length] && (*text)[length] != '-'))
				continue;
			*text += length + ((*text)[length] && (*text)[length + 1]);
			return (int)part;
		}
	}
	return -1;
}

static bool cache_event(const char *name, struct perf_event_attr *attr)
{
	int cache = take_part(&name, caches, SM_COUNT(caches));
	int operation = take_part(&name, operations, SM_COUNT(operations));
	int result = take_part(&name, results, SM_COUNT(results));

	if (operation < 0)
		operation = take_part(&name, operations, SM_COUNT(operations));
	operation = SM_MAX(operation, 0);
	if (cache < 0 || *name || !(possible[cache] >> operation & 1))
		return false;
	attr->type = PERF_TYPE_HW_CACHE;
	attr->config = (uint64_t)(cache | operation << 8 | SM_MAX(result, 0) << 16);
	return true;
}

bool sm_generic_event(const char *name, struct sm_event_spec *spec)
{
	for (size_t i = 0; i < SM_COUNT(named); i++) {
		if (strcasecmp(name, named[i].name) != 0 && (!named[i].alias || strcasecmp(name, named[i].alias) != 0))
			continue;
		spec->generic = named[i].name;
		spec->attr.type = named[i].type;
		spec->attr.config = named[i].config;
		if (named[i].type == PERF_TYPE_MAX)
			spec->tool = (enum sm_tool_event)named[i].config;
		if (spec->tool || sm_event_is_clock(&spec->attr))
			spec->unit = "ns";
		return true;
	}
	return cache_event(name, &spec->attr);
}

static struct sm_error *add_cache_event(struct sm_known_events *known, size_t cache, size_t operation, bool misses)
{
	const char *name = sm_arena_printf(&known->arena, "%s-%s%s", caches[cache][0], operations[operation][!misses],
					   misses ? "-misses" : "");

	SM_TRY_ALLOC(name);
	return sm_vec_push(&known->list, (struct sm_known_event){ name, NULL, "cache", "" });
}

struct sm_error *sm_generic_events(struct sm_known_events *known)
{
	for (size_t i = 0; i < SM_COUNT(named); i++)
		SM_TRY(sm_vec_push(&known->list, (struct sm_known_event){ named[i].name, named[i].alias, named[i].kind,
									  named[i].description }));
	for (size_t cache = 0; cache < SM_COUNT(caches); cache++) {
		for (size_t operation = 0; operation < SM_COUNT(operations); operation++) {
			if (!(possible[cache] >> operation & 1))
				continue;
			SM_TRY(add_cache_event(known, cache, operation, false));
			SM_TRY(add_cache_event(known, cache, operation, true));
		}
	}
	return NULL;
}

#define CACHE(which, result) PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##which | PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* The sysfs events that Arm's and Apple's drivers count for generic ones. The first that exists is used. */
static const struct {
	uint32_t type, config;
	const char *name;
} arm_events[] = {
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "cpu_cycles" },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "cycles" },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, "inst_retired" },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, "instructions" },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, "l1d_cache" },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, "l1d_cache_refill" },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "br_retired" },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "pc_write_retired" },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, "br_mis_pred" },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES, "bus_cycles" },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "stall_frontend" },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND, "stall_backend" },
	{ CACHE(L1D, ACCESS), "l1d_cache" },
	{ CACHE(L1D, MISS), "l1d_cache_refill" },
	{ CACHE(L1I, ACCESS), "l1i_cache" },
	{ CACHE(L1I, MISS), "l1i_cache_refill" },
	{ CACHE(DTLB, ACCESS), "l1d_tlb" },
	{ CACHE(DTLB, MISS), "l1d_tlb_refill" },
	{ CACHE(ITLB, ACCESS), "l1i_tlb" },
	{ CACHE(ITLB, MISS), "l1i_tlb_refill" },
	{ CACHE(LL, ACCESS), "ll_cache_rd" },
	{ CACHE(LL, MISS), "ll_cache_miss_rd" },
	{ CACHE(BPU, ACCESS), "br_pred" },
	{ CACHE(BPU, MISS), "br_mis_pred" },
};

static bool encode_as_arm_event(const struct sm_pmus *pmus, struct sm_event_spec *spec)
{
	SM_SCOPED(sm_buf) terms = { 0 };

	for (size_t i = 0; i < SM_COUNT(arm_events); i++) {
		if (arm_events[i].type != spec->attr.type || arm_events[i].config != spec->attr.config ||
		    !sm_pmu_text(pmus, spec->pmu, "events", arm_events[i].name, &terms) ||
		    !sm_starts_with(sm_buf_text(&terms), "event="))
			continue;
		spec->attr.type = spec->pmu->type;
		spec->attr.config = strtoull(terms.data + strlen("event="), NULL, 0);
		return true;
	}
	return false;
}

void sm_event_bind_to_core(const struct sm_pmus *pmus, struct sm_event_spec *spec)
{
	if (pmus->core_count > 1 && !(spec->pmu->refuses_generic && encode_as_arm_event(pmus, spec)))
		spec->attr.config |= (uint64_t)spec->pmu->type << PERF_PMU_TYPE_SHIFT;
}

struct sm_event_spec sm_core_cycles(const struct sm_pmus *pmus, const struct sm_pmu *core)
{
	struct sm_event_spec cycles = { .name = "cycles", .pmu = core };

	sm_generic_event(cycles.name, &cycles);
	sm_event_bind_to_core(pmus, &cycles);
	return cycles;
}
