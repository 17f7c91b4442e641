#include "record/periods.h"

#include "base/text.h"

#define TYPICAL_CYCLES_A_SECOND 3e9
#define MOST_FAULTS_A_SECOND 500000 /* about: each takes the kernel a microsecond or two */

enum {
	SHORTEST = 101,
	IBS_STEP = 16,	 /* its periods are multiples of this */
	KNOWN_RANGE = 4, /* how far below the typical period one may go */
	UNKNOWN_RANGE = 512,
};

/* Events in a thousand cycles. */
enum {
	UNKNOWN = 0,
	LIKE_SLOTS = 3000,
	LIKE_CYCLES = 1000,
	LIKE_LOADS = 250,
	LIKE_NEAR_MISSES = 40,
	LIKE_FAR_MISSES = 10
};

static unsigned density_of_cache_event(uint64_t config)
{
	uint8_t cache = (uint8_t)config;
	bool is_miss = (uint8_t)(config >> 16) == PERF_COUNT_HW_CACHE_RESULT_MISS;

	if (cache == PERF_COUNT_HW_CACHE_LL || cache == PERF_COUNT_HW_CACHE_NODE)
		return LIKE_FAR_MISSES;
	if (!is_miss)
		return LIKE_LOADS;
	return cache <= PERF_COUNT_HW_CACHE_L1I ? LIKE_NEAR_MISSES : LIKE_FAR_MISSES;
}

static unsigned density_of_generic(const char *name)
{
	if (strstr(name, "misses"))
		return LIKE_FAR_MISSES;
	if (!strcmp(name, "cache-references") || !strcmp(name, "bus-cycles"))
		return LIKE_NEAR_MISSES;
	return strcmp(name, "branches") ? LIKE_CYCLES : LIKE_LOADS;
}

/* Threads keep the period that they start with, so even a guess from a vendor's name is worth having. */
static unsigned density_of(const struct sm_event_spec *spec)
{
	static const char *const durations[] = { "cycle", "stall",	 "slot",     "pend", "active",
						 "alloc", "outstanding", "duration", NULL };
	static const char *const mishaps[] = { "miss",	 "misp", "mis_pred", "fill", "walk",
					       "clears", "hitm", "resync",   NULL };
	static const char *const corrections[] = { "xclk", "one_thread_active", "recovery", "dropping", NULL };

	if (spec->generic)
		return density_of_generic(spec->generic);
	if (spec->attr.type == PERF_TYPE_HW_CACHE)
		return density_of_cache_event(spec->attr.config);
	if (sm_mentions_any(spec->name, corrections, strcasestr))
		return LIKE_NEAR_MISSES;
	return sm_mentions_any(spec->name, mishaps, strcasestr) && !sm_mentions_any(spec->name, durations, strcasestr)
		       ? LIKE_FAR_MISSES
		       : UNKNOWN;
}

uint64_t sm_period_typical(const struct sm_event_spec *spec, uint64_t frequency)
{
	if (sm_event_is_clock(&spec->attr))
		return SM_MAX(1000000000 / frequency, SM_SHORTEST_TIMER_NS);
	if (sm_event_is_fault(&spec->attr))
		return SM_MAX(MOST_FAULTS_A_SECOND / frequency, 2);

	unsigned otherwise = strcasestr(spec->name, "slot") ? LIKE_SLOTS : LIKE_CYCLES;
	double rate = TYPICAL_CYCLES_A_SECOND * (density_of(spec) ?: otherwise) / 1000;
	return SM_MAX((uint64_t)(rate / (double)frequency), SHORTEST);
}

uint64_t sm_period_for_rate(const struct sm_event_spec *spec, double rate)
{
	uint64_t typical = sm_period_typical(spec, spec->steered_frequency);
	uint64_t shortest = SM_MAX(typical / (density_of(spec) ? KNOWN_RANGE : UNKNOWN_RANGE), SHORTEST);

	return SM_MAX((uint64_t)(rate / (double)spec->steered_frequency), shortest);
}

static bool is_prime(uint64_t number)
{
	for (uint64_t divisor = 2; divisor * divisor <= number; divisor += 1 + (divisor > 2))
		if (number % divisor == 0)
			return false;
	return true;
}

uint64_t sm_period_near(const struct sm_pmus *pmus, const struct sm_event_spec *spec, uint64_t period, uint64_t random)
{
	bool is_ibs = (spec->pmu && sm_starts_with(spec->pmu->name, "ibs_")) ||
		      (spec->attr.precise_ip && sm_pmus_find(pmus, "ibs_op"));
	uint64_t step = is_ibs ? IBS_STEP : 1, steps = period / step, spread = steps / 8;

	steps += random % (2 * spread + 1) - spread;
	if (sm_event_is_clock(&spec->attr))
		steps = SM_MAX(steps, SM_SHORTEST_TIMER_NS);
	while (!is_prime(steps))
		steps++;
	return steps * step;
}
