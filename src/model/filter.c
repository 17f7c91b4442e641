#include "model/filter.h"

static bool allows(const sm_id_ranges *ranges, int32_t id)
{
	sm_vec_each (range, ranges)
		if (id >= range->first && id <= range->last)
			return true;
	return !ranges->count;
}

bool sm_filter_keeps(const struct sm_filter *filter, int32_t pid, int32_t tid, int32_t cpu, const char *thread_name)
{
	if (!allows(&filter->pids, pid) || !allows(&filter->tids, tid) || !allows(&filter->cpus, cpu))
		return false;
	sm_vec_each (name, &filter->thread_names)
		if (!strcmp(*name, thread_name))
			return true;
	return !filter->thread_names.count;
}
