#include "model/filter.h"

#include "base/text.h"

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

bool sm_filter_keeps_access(const struct sm_filter *filter, const struct sm_access *access, const char *data)
{
	sm_vec_each (wanted, &filter->touched) {
		if (sm_starts_with(*wanted, "0x") && access->address &&
		    strtoull(*wanted, NULL, 16) / SM_CACHE_LINE == access->address / SM_CACHE_LINE)
			return true;
		if (access->level && !strcasecmp(*wanted, access->level))
			return true;
		if (data && sm_starts_with(data, *wanted) && strchr(".[", data[strlen(*wanted)]))
			return true;
	}
	return false;
}
