/* Where the trace lies in a perf.data, and how it was set up. */
#pragma once

#include "perfdata/file.h"

/** The words of an AUXTRACE_INFO record. */
enum sm_pt_info {
	SM_PT_PMU_TYPE,
	SM_PT_TIME_SHIFT,
	SM_PT_TIME_MULT,
	SM_PT_TIME_ZERO,
	SM_PT_HAS_TIME_ZERO,
	SM_PT_TSC_MASK,
	SM_PT_NORETCOMP_MASK,
	SM_PT_SWITCH_SOURCE,
	SM_PT_SNAPSHOT,
	SM_PT_PER_CPU,
	SM_PT_MTC_MASK,
	SM_PT_MTC_PERIOD_MASK,
	SM_PT_CTC_NUMERATOR,
	SM_PT_CTC_DENOMINATOR,
	SM_PT_CYC_MASK,
	SM_PT_NON_TURBO_RATIO,
	SM_PT_FILTER_LENGTH,
	SM_PT_INFO_COUNT,
};

enum sm_pt_switch_source {
	SM_PT_SWITCH_NONE,
	SM_PT_SWITCH_TRACEPOINT,
	SM_PT_SWITCH_PER_TASK,
	SM_PT_SWITCH_CPU_WIDE,
};

/** The trace of one CPU, or of one thread if `cpu` is -1. */
struct sm_pt_buffer {
	int32_t cpu, tid;
	SM_VEC(const uint8_t *) records; /* AUXTRACE records, or samples that hold trace */
	SM_VEC(uint64_t) losses;	 /* ascending offsets at which the kernel dropped trace */
};

/** A change that the kernel made to its own code. */
struct sm_pt_poke {
	uint64_t time, address;
	struct sm_cursor before, after;
};

struct sm_pt_container {
	const struct sm_perf_file *file;
	uint32_t type; /* of the trace; 0 if there is none */
	uint64_t info[SM_PT_INFO_COUNT];
	struct perf_event_attr attr; /* of the tracing event */
	const char *cpuid;	     /* or NULL */
	bool timed;		     /* trace and records can be put on one clock */
	bool in_samples;
	size_t partial_count; /* pieces of trace with gaps at places that are not known */
	uint64_t samples;
	uint64_t first_time, last_time;
	const char *kernel_anchor; /* the symbol that the kernel's mapping names, or NULL */
	uint64_t kernel_anchor_address;
	SM_VEC(struct sm_pt_buffer) buffers;
	SM_VEC(struct sm_pt_poke) pokes; /* in time order */
	struct sm_map buffer_of_key;
	struct sm_map key_of_id;
};

/** The bytes of one record of a buffer. */
struct sm_pt_chunk {
	const uint8_t *bytes;
	size_t size;
	uint64_t offset;    /* in the buffer's whole stream */
	uint64_t reference; /* a TSC value from after the bytes were written, or 0 */
	uint64_t time;	    /* of the sample that holds them, or 0 */
};

/** Stops early, with `type` set, unless the recording has Intel PT. Clear @container after a failure too. */
struct sm_error *sm_pt_container_scan(const struct sm_perf_file *file, struct sm_pt_container *container);

struct sm_pt_chunk sm_pt_container_chunk(const struct sm_pt_container *container, const uint8_t *start);

/** The index of the buffer that traced the CPU or thread of @stamp, or SM_NONE. */
uint32_t sm_pt_container_buffer(const struct sm_pt_container *container, const struct sm_perf_stamp *stamp);

/** False if the TEXT_POKE @record is damaged. Leaves the time alone. */
bool sm_pt_decode_poke(const struct sm_perf_record *record, struct sm_pt_poke *poke);

/** Whether the buffers hold stretches of trace that may overlap, and not all of it. */
static inline bool sm_pt_is_windowed(const struct sm_pt_container *container)
{
	return container->in_samples || container->info[SM_PT_SNAPSHOT];
}

static inline uint64_t sm_pt_ticks_to_ns(const struct sm_pt_container *container, uint64_t ticks)
{
	return (uint64_t)((__uint128_t)ticks * container->info[SM_PT_TIME_MULT] >> container->info[SM_PT_TIME_SHIFT]);
}

/** On the recording's clock. The sum is meant to wrap. */
static inline uint64_t sm_pt_time(const struct sm_pt_container *container, uint64_t tsc)
{
	return container->info[SM_PT_TIME_ZERO] + sm_pt_ticks_to_ns(container, tsc);
}

void sm_pt_container_clear(struct sm_pt_container *container);
