/* The constants of perf.data that the kernel's headers lack, or lack in older versions. */
#pragma once

#include <linux/perf_event.h>

#include "base/scope.h"

#define SM_PERF_MAGIC 0x32454c4946524550ULL /* "PERFILE2" */
#define SM_PERF_FILE_HEADER_SIZE 104
#define SM_PERF_PIPE_HEADER_SIZE 16

enum sm_perf_record_type {
	SM_RECORD_CALLCHAIN_DEFERRED = 22,
	SM_RECORD_HEADER_ATTR = 64, /* from here on records are perf's own and have no trailer */
	SM_RECORD_EVENT_TYPE = 65,
	SM_RECORD_TRACING_DATA = 66,
	SM_RECORD_BUILD_ID = 67,
	SM_RECORD_FINISHED_ROUND = 68,
	SM_RECORD_ID_INDEX = 69,
	SM_RECORD_AUXTRACE_INFO = 70,
	SM_RECORD_AUXTRACE = 71,
	SM_RECORD_EVENT_UPDATE = 78,
	SM_RECORD_TIME_CONV = 79,
	SM_RECORD_FEATURE = 80,
	SM_RECORD_COMPRESSED = 81,
	SM_RECORD_FINISHED_INIT = 82,
	SM_RECORD_COMPRESSED2 = 83,
	SM_RECORD_SIMPLEPERF_TRACING_DATA = 32777,
};

enum sm_perf_feature {
	SM_FEATURE_TRACING_DATA = 1,
	SM_FEATURE_BUILD_ID = 2,
	SM_FEATURE_HOSTNAME = 3,
	SM_FEATURE_OSRELEASE = 4,
	SM_FEATURE_VERSION = 5,
	SM_FEATURE_ARCH = 6,
	SM_FEATURE_NRCPUS = 7,
	SM_FEATURE_CPUDESC = 8,
	SM_FEATURE_CPUID = 9,
	SM_FEATURE_TOTAL_MEM = 10,
	SM_FEATURE_CMDLINE = 11,
	SM_FEATURE_EVENT_DESC = 12,
	SM_FEATURE_CPU_TOPOLOGY = 13,
	SM_FEATURE_BRANCH_STACK = 15,
	SM_FEATURE_PMU_MAPPINGS = 16,
	SM_FEATURE_GROUP_DESC = 17,
	SM_FEATURE_AUXTRACE = 18,
	SM_FEATURE_SAMPLE_TIME = 21,
	SM_FEATURE_CLOCKID = 23,
	SM_FEATURE_DIR_FORMAT = 24,
	SM_FEATURE_COMPRESSED = 27,
	SM_FEATURE_CPU_PMU_CAPS = 28,
	SM_FEATURE_CLOCK_DATA = 29,
	SM_FEATURE_HYBRID_TOPOLOGY = 30,
	SM_FEATURE_PMU_CAPS = 31,
	SM_FEATURE_SIMPLEPERF_META_INFO = 129,
	SM_FEATURE_COUNT = 256,
};

/** In a call chain: the next entry is a cookie, and the user frames come in a later record. */
#define SM_CONTEXT_USER_DEFERRED ((uint64_t)-640)

/** In branch_sample_type: a word of counters for each branch follows the branches. */
#define SM_BRANCH_COUNTERS (1ULL << 19)

/** In a LOST_SAMPLES record: a BPF filter dropped them, as the user asked. */
#define SM_MISC_LOST_TO_FILTER (1 << 15)

/** In a build id record: the id's length is stored. */
#define SM_MISC_BUILD_ID_SIZE (1 << 15)

/**
 * The pid and tid of a PERF_RECORD_READ that holds a counter's whole-run reading, in its event's read_format.
 * The readings of one event add up. perf passes over these records.
 */
#define SM_COUNTED_TOTAL_ID (-1)

/**
 * Likewise for what one thread counted of one event beyond its samples. The trailer names the thread. In place of the
 * times enabled and running it has those at which the thread was last and first seen. With the kernel's cpumode, it is
 * the time in the kernel of a clock that could not sample there.
 */
#define SM_UNSAMPLED_ID (-2)

/** Likewise for the records of notes.h. */
#define SM_RUN_NOTE_ID (-3)
#define SM_COMMAND_NOTE_ID (-4)

/**
 * The top bits of `sig_data` in an event that we recorded; the kernel uses that field only with `sigtrap`. The event's
 * samples weigh what they stand for, even where it has `freq`. The other bits are the period that threads started with.
 */
#define SM_OWN_EVENT_MARK (0x534dULL << 48)
#define SM_OWN_EVENT_PERIOD ((1ULL << 48) - 1)

/** In a sample of such an event: the first of a thread on one CPU, before which a whole period went unseen. */
#define SM_MISC_FIRST_SAMPLE (1 << 11)

/** Likewise, in four bits from here: why the recorder could not unwind the whole stack, as an enum sm_unwind_end. */
#define SM_MISC_UNWIND_END_SHIFT 7
#define SM_MISC_UNWIND_END (15 << SM_MISC_UNWIND_END_SHIFT)

/**
 * Our events of waiting are context-switches with an enum sm_waiting in `config1`. A sample's time is the end of the
 * wait, and its period the length. These four bits of its `misc` are an enum sm_wait_cause.
 */
#define SM_MISC_WAIT_CAUSE_SHIFT 3
#define SM_MISC_WAIT_CAUSE (15 << SM_MISC_WAIT_CAUSE_SHIFT)

/** From this time on, the samples of `perf record --off-cpu` are sums over the whole recording. */
#define SM_OFF_CPU_SUMS_TIME (~0ULL << 32)

static inline bool sm_perf_is_own_event(const struct perf_event_attr *attr)
{
	return !attr->sigtrap && (attr->sig_data & ~SM_OWN_EVENT_PERIOD) == SM_OWN_EVENT_MARK;
}

/** Its call chains were unwound while recording. It keeps the size of the stack copies, which its samples do not have.
 */
static inline bool sm_perf_was_unwound(const struct perf_event_attr *attr)
{
	return attr->sample_stack_user && !(attr->sample_type & PERF_SAMPLE_STACK_USER) && sm_perf_is_own_event(attr);
}

/** Kinds of trace, as an AUXTRACE_INFO record numbers them. */
enum { SM_AUXTRACE_INTEL_PT = 1, SM_AUXTRACE_ARM_SPE = 4 };
