#include "spe/source.h"

#include "perfdata/access.h"

#define LEVEL(number) ((uint64_t)(number) << PERF_MEM_LVLNUM_SHIFT)
#define HIT(number) (LEVEL(number) | PERF_MEM_S(LVL, HIT))
#define MISS(number) (LEVEL(number) | PERF_MEM_S(LVL, MISS))
#define PEER ((uint64_t)SM_SNOOP_PEER << PERF_MEM_SNOOPX_SHIFT)
#define REMOTE PERF_MEM_S(REMOTE, REMOTE)

bool sm_spe_has_arms_sources(const char *cpuid)
{
	enum { ARM = 0x41, MICROSOFT = 0x6d };
	unsigned implementer = cpuid ? strtoull(cpuid, NULL, 16) >> 24 & 0xff : 0;

	return implementer == ARM || implementer == MICROSOFT;
}

/* From the Neoverse cores' Technical Reference Manuals, "SPE data source packet". 0 for any other. */
static uint64_t by_source(uint16_t source)
{
	static const uint64_t sources[] = {
		[0x0] = HIT(1),
		[0x8] = HIT(2),
		[0x9] = HIT(2) | PEER, /* another core */
		[0xa] = HIT(3) | PEER, /* this cluster's cache */
		[0xb] = HIT(3),	       /* the system's cache */
		[0xc] = HIT(3) | PEER, /* another cluster */
		[0xd] = HIT(SM_LEVEL_ANY_CACHE) | REMOTE | PEER,
		[0xe] = HIT(SM_LEVEL_RAM),
	};

	return source < SM_COUNT(sources) ? sources[source] : 0;
}

static uint64_t by_events(uint64_t events)
{
	if (events & SM_SPE_REMOTE)
		return HIT(SM_LEVEL_ANY_CACHE) | REMOTE;
	if (events & SM_SPE_L1_ACCESS && !(events & (SM_SPE_L1_MISS | SM_SPE_LLC_ACCESS)))
		return HIT(1);
	if (events & (SM_SPE_LLC_ACCESS | SM_SPE_LLC_MISS))
		return events & SM_SPE_LLC_MISS ? MISS(3) : HIT(3);
	if (events & SM_SPE_L2_ACCESS)
		return events & SM_SPE_L2_MISS ? MISS(2) : HIT(2);
	return events & SM_SPE_L1_MISS ? MISS(1) : LEVEL(SM_LEVEL_UNKNOWN);
}

uint64_t sm_spe_data_source(const struct sm_spe_record *record, bool has_arms_sources)
{
	bool is_load = record->operation == SM_SPE_LOAD;
	uint64_t source = is_load && has_arms_sources && record->has_source ? by_source(record->source) : 0;

	if (!is_load && record->operation != SM_SPE_STORE)
		return PERF_MEM_S(OP, NA);
	source = source ?: by_events(record->events);
	if (record->events & SM_SPE_SNOOPED)
		source |= PEER | (record->events & SM_SPE_MODIFIED ? PERF_MEM_S(SNOOP, HITM) : PERF_MEM_S(SNOOP, HIT));
	return source | (is_load ? PERF_MEM_S(OP, LOAD) : PERF_MEM_S(OP, STORE)) |
	       (record->is_atomic ? PERF_MEM_S(LOCK, LOCKED) : 0) |
	       (record->events & SM_SPE_TLB_MISS ? PERF_MEM_S(TLB, MISS) : 0);
}
