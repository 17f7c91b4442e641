/* Chooses samples by process, thread, CPU and time. */
#pragma once

#include "base/vec.h"
#include "model/access.h"

struct sm_id_range {
	int32_t first, last;
};
typedef SM_VEC(struct sm_id_range) sm_id_ranges;

/** Which samples to keep. An empty list keeps all. */
struct sm_filter {
	sm_id_ranges pids, tids, cpus;
	sm_names thread_names;
	sm_names touched; /* data, its fields included; cache lines by address; levels */
	bool by_time;
	uint64_t from_time, to_time; /* nanoseconds on the recording's clock, both included */
};

bool sm_filter_keeps(const struct sm_filter *filter, int32_t pid, int32_t tid, int32_t cpu, const char *thread_name);

/** For a filter with `touched`. @data is the name of what was touched, or NULL. */
bool sm_filter_keeps_access(const struct sm_filter *filter, const struct sm_access *access, const char *data);

static inline bool sm_filter_is_set(const struct sm_filter *filter)
{
	return filter->pids.count || filter->tids.count || filter->cpus.count || filter->thread_names.count ||
	       filter->touched.count || filter->by_time;
}

static inline bool sm_filter_keeps_time(const struct sm_filter *filter, uint64_t time)
{
	return !filter->by_time || (time >= filter->from_time && time <= filter->to_time);
}
