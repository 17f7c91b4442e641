/* Running totals that samples carry: which counter they are from, and for how long it really ran. */
#pragma once

#include "base/intern.h"
#include "model/event.h"
#include "perfdata/file.h"

/** Tells apart the counter groups whose totals grow independently. Has no padding. */
struct sm_counter_key {
	uint64_t id;
	int32_t tid; /* of an inherited counter, which has a total for each thread; else -1 */
	uint32_t event;
};

struct sm_counter_key sm_counter_key(const struct sm_perf_file *file, const struct sm_perf_sample *sample);

/** The event of one of a sample's readings, or SM_NONE. */
uint32_t sm_reading_event(const struct sm_perf_file *file, const struct sm_perf_sample *sample, size_t index);

struct sm_counter_state {
	const uint8_t *last_record;
	uint64_t last_moment;
	size_t last_chunk;
	uint64_t samples, enabled, running;
	int32_t tid;
	uint32_t leader;
};

struct sm_event_facts {
	bool was_read;	 /* samples carried its total */
	uint32_t leader; /* then, the first event of its group */
	bool has_counted;
	struct sm_count counted;
};

/** What the first pass learns about counters. */
struct sm_counters {
	struct sm_intern keys;
	SM_VEC(struct sm_counter_state) states; /* by key */
	SM_VEC(struct sm_event_facts) events;
	bool per_cpu; /* a counter was seen to count for several threads */
};

/** Notes a sample with readings. *@state is that of its group, with all but the `last_` fields brought up to date. */
struct sm_error *sm_counters_note(struct sm_counters *counters, const struct sm_perf_file *file,
				  const struct sm_perf_sample *sample, struct sm_counter_state **state);

/** Notes a PERF_RECORD_READ. */
void sm_counters_note_total(struct sm_counters *counters, const struct sm_perf_file *file,
			    const struct sm_perf_record *record);

/** Enabled over running time for the group that @leader leads; 1 unless it was clearly multiplexed. */
struct sm_error *sm_counters_scale(const struct sm_counters *counters, uint32_t leader, double *scale);

void sm_counters_clear(struct sm_counters *counters);
