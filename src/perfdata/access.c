#include "perfdata/access.h"

/* By the level's number. */
static const struct {
	const char *hit, *miss, *remote;
} levels[16] = {
	[1] = { "L1", "L1 miss", "remote cache" },
	[2] = { "L2", "L2 miss", "remote cache" },
	[3] = { "L3", "L3 miss", "remote cache" },
	[4] = { "L4", "L4 miss", "remote cache" },
	[5] = { "L2 miss buffer" },
	[6] = { "memory-side cache" },
	[7] = { "L0", "L0 miss" },
	[8] = { "uncached" },
	[9] = { "CXL", NULL, "remote CXL" },
	[10] = { "I/O" },
	[SM_LEVEL_ANY_CACHE] = { "peer cache", NULL, "remote cache" },
	[SM_LEVEL_LFB] = { "LFB" },
	[SM_LEVEL_RAM] = { "DRAM", NULL, "remote DRAM" },
	[14] = { "PMEM", NULL, "remote PMEM" },
};

/* Before Linux 4.14, and on some CPUs still, a level is only a bit. The furthest comes first. */
static const struct {
	unsigned bits, number;
	bool is_remote;
} old_levels[] = {
	{ PERF_MEM_LVL_UNC, 8 },
	{ PERF_MEM_LVL_IO, 10 },
	{ PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, SM_LEVEL_RAM, true },
	{ PERF_MEM_LVL_LOC_RAM, SM_LEVEL_RAM },
	{ PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, SM_LEVEL_ANY_CACHE, true },
	{ PERF_MEM_LVL_L3, 3 },
	{ PERF_MEM_LVL_L2, 2 },
	{ PERF_MEM_LVL_LFB, SM_LEVEL_LFB },
	{ PERF_MEM_LVL_L1, 1 },
};

static const char *level_of(uint64_t source)
{
	unsigned bits = source >> PERF_MEM_LVL_SHIFT & 0x3fff, number = source >> PERF_MEM_LVLNUM_SHIFT & 0xf;
	bool is_remote = source >> PERF_MEM_REMOTE_SHIFT & 1;

	for (size_t i = 0; !levels[number].hit && i < SM_COUNT(old_levels); i++) {
		if (bits & old_levels[i].bits) {
			number = old_levels[i].number;
			is_remote |= old_levels[i].is_remote;
		}
	}
	if (bits & PERF_MEM_LVL_MISS && !(bits & PERF_MEM_LVL_HIT))
		return levels[number].miss;
	/* Intel's stores name L1 even where the CPU did not say whether they hit it. */
	if (bits & PERF_MEM_LVL_NA && !(bits & PERF_MEM_LVL_HIT) && bits & PERF_MEM_LVL_L1)
		return NULL;
	return is_remote ? levels[number].remote ?: levels[number].hit : levels[number].hit;
}

bool sm_perf_access(const struct sm_perf_sample *sample, struct sm_access *access)
{
	uint64_t source = sample->data_source;
	unsigned snoop = source >> PERF_MEM_SNOOP_SHIFT & 0x1f;
	enum sm_access_kind kind = source & PERF_MEM_OP_STORE  ? SM_ACCESS_STORE
				   : source & PERF_MEM_OP_LOAD ? SM_ACCESS_LOAD
							       : SM_ACCESS_UNKNOWN;

	*access = (struct sm_access){
		.address = sample->addr,
		.latency = (uint32_t)SM_MIN(sample->weight, UINT32_MAX),
		.level = level_of(source),
		.kind = kind,
		.knows_hitm = snoop & ~PERF_MEM_SNOOP_NA,
		.is_hitm = snoop & PERF_MEM_SNOOP_HITM,
		.is_from_peer = snoop & PERF_MEM_SNOOP_HITM || source >> PERF_MEM_SNOOPX_SHIFT & SM_SNOOP_PEER,
		.is_locked = source >> PERF_MEM_LOCK_SHIFT & PERF_MEM_LOCK_LOCKED,
		.missed_tlb = source >> PERF_MEM_TLB_SHIFT & PERF_MEM_TLB_MISS,
	};
	return access->address || kind;
}

bool sm_perf_names_instruction(const struct perf_event_attr *attr, const struct sm_perf_sample *sample)
{
	return attr->type == PERF_TYPE_SOFTWARE || attr->precise_ip >= 2 || sample->misc & PERF_RECORD_MISC_EXACT_IP;
}
