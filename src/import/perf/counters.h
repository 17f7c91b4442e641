/* Running totals that samples carry: which counter they are from, and for how long it really ran. */
#pragma once

#include "import/perf/session.h"
#include "stream/weights.h"

/** What some samples of one group, which follow each other in the file, have in common. */
struct sm_counter_run {
	struct sm_counter_key key;
	struct sm_placed first, last;
	uint64_t samples, enabled, running;
	int32_t tid;	 /* of the first */
	uint32_t leader; /* set by sm_perf_counters_note() */
	bool has_several_threads, is_disordered;
};

static inline struct sm_counter_run sm_counter_run_of(struct sm_counter_key key, const struct sm_perf_sample *sample,
						      struct sm_placed placed)
{
	return (struct sm_counter_run){
		key, placed, placed, 1, sample->readings.enabled, sample->readings.running, sample->stamp.tid
	};
}

static inline void sm_counter_run_extend(struct sm_counter_run *run, const struct sm_counter_run *later)
{
	run->has_several_threads |= later->has_several_threads || later->tid != run->tid;
	run->is_disordered |= later->is_disordered || later->first.time < run->last.time;
	run->last = later->last;
	run->samples += later->samples;
	run->enabled = SM_MAX(run->enabled, later->enabled);
	run->running = SM_MAX(run->running, later->running);
}

struct sm_event_facts {
	bool was_read;	 /* samples carried its total */
	uint32_t leader; /* then, the first event of its group */
	bool has_counted;
	struct sm_count counted;
};

/** What the first pass learns about counters. */
struct sm_perf_counters {
	struct sm_intern keys;
	SM_VEC(struct sm_counter_run) runs; /* by key: all its samples */
	SM_VEC(struct sm_event_facts) events;
	bool per_cpu; /* a counter was seen to count for several threads */
};

/** Notes a group's next run. *@before is the last sample of its earlier ones; its `start` is NULL if there is none. */
struct sm_error *sm_perf_counters_note(struct sm_perf_counters *counters, const struct sm_session *session,
				       const struct sm_counter_run *run, struct sm_placed *before);

/** Notes a PERF_RECORD_READ. */
struct sm_error *sm_perf_counters_note_total(struct sm_perf_counters *counters, struct sm_session *session,
					     const struct sm_perf_record *record);

/** Enabled over running time for the group that @leader leads; 1 unless it was clearly multiplexed. */
struct sm_error *sm_perf_counters_scale(const struct sm_perf_counters *counters, uint32_t leader, double *scale);

void sm_perf_counters_clear(struct sm_perf_counters *counters);
