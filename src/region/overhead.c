/* Measures what the instrumentation itself adds to each counter. */
#include "region/state.h"

enum { TRIALS = 33 };

/* A trial is two empty regions in a row. The median count between two of its marks, which fits the low 32 bits. */
static uint64_t typical(const struct sm_mm_record *records, unsigned from, unsigned to)
{
	uint64_t values[TRIALS];

	for (unsigned trial = 0; trial < TRIALS; trial++, records += 2) {
		const uint32_t edges[] = { records[0].first_low, records[0].second_low, records[1].first_low };

		values[trial] = edges[to] - edges[from];
	}
	qsort(values, TRIALS, sizeof(values[0]), sm_compare_u64);
	return values[TRIALS / 2];
}

void sm_region_calibrate(struct sm_regions *regions, struct sm_region_thread *thread)
{
	enum { BEGIN, END, NEXT_BEGIN };
	static const char label[] = "calibration";

	for (unsigned trial = 0; trial < TRIALS; trial++) {
		sm_region_begin(regions, label);
		sm_region_end(regions);
		sm_region_begin(regions, label);
		sm_region_end(regions);
	}
	for (uint32_t i = 0; i < thread->counter_count; i++) {
		regions->call_cost[SM_AFTER_BEGIN][i] = typical(thread->records[i], BEGIN, END);
		regions->call_cost[SM_AFTER_END][i] = typical(thread->records[i], END, NEXT_BEGIN);
		regions->run.overhead[i] = typical(thread->records[i], BEGIN, NEXT_BEGIN);
	}
	thread->filled = 0;
}
