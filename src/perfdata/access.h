/* The address, weight and data source of a sample, as one access to memory. */
#pragma once

#include "model/access.h"
#include "perfdata/record.h"

/** The level numbers of perf_mem_data_src that not every linux/perf_event.h has. */
enum { SM_LEVEL_ANY_CACHE = 0xb, SM_LEVEL_LFB, SM_LEVEL_RAM, SM_LEVEL_UNKNOWN = 0xf };
enum { SM_SNOOP_PEER = 2 };

/** That of a traced branch is its target. */
static inline bool sm_perf_address_is_code(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
}

/** Whether samples of such an event may be accesses. */
static inline bool sm_perf_may_access(const struct perf_event_attr *attr)
{
	if (!(attr->sample_type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)))
		return false;
	if (attr->type == PERF_TYPE_SOFTWARE)
		return attr->config == PERF_COUNT_SW_PAGE_FAULTS || attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
		       attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ;
	return attr->type != PERF_TYPE_TRACEPOINT && !sm_perf_address_is_code(attr);
}

/** False if @sample, of an event that may access memory, has no address and is neither a load nor a store. */
bool sm_perf_access(const struct sm_perf_sample *sample, struct sm_access *access);

/** Whether the sample's address is that of the very instruction which made the access. */
bool sm_perf_names_instruction(const struct perf_event_attr *attr, const struct sm_perf_sample *sample);
