/* The records that describe processes and their memory. Each decoder returns false if its record is too short. */
#pragma once

#include "base/build_id.h"
#include "model/wait.h"
#include "perfdata/record.h"

/** PERF_RECORD_MMAP or PERF_RECORD_MMAP2. Only the latter identifies the file, by build id or else by inode. */
struct sm_perf_mmap {
	int32_t pid, tid;
	uint64_t start, size, file_offset;
	struct sm_build_id build_id;
	uint64_t inode, generation;
	const uint8_t *generation_at; /* in the record; NULL if it has none */
	const char *path;
	bool is_shared, is_inaccessible;
};

/** PERF_RECORD_COMM. */
struct sm_perf_comm {
	int32_t pid, tid;
	const char *name;
	bool is_exec;
};

/** PERF_RECORD_FORK or PERF_RECORD_EXIT. */
struct sm_perf_task {
	int32_t pid, parent_pid, tid, parent_tid;
	uint64_t time; /* 0 if the record ends before it */
};

/** PERF_RECORD_KSYMBOL: code that the kernel has generated, such as a BPF program. */
struct sm_perf_ksymbol {
	uint64_t address, size;
	const char *name;
	bool is_removed;
};

/** Whose trace an AUXTRACE record holds: that of a CPU, or of a thread if `cpu` is -1. */
struct sm_perf_auxtrace_place {
	int32_t tid, cpu;
};

/** The kind of trace that @records describe before their first sample, or 0. *@info is the rest of that record. */
uint32_t sm_perf_find_auxtrace_info(struct sm_cursor records, struct sm_cursor *info);

bool sm_perf_decode_auxtrace(const struct sm_perf_record *record, struct sm_perf_auxtrace_place *place);

/* Strings point into the record. */
bool sm_perf_decode_mmap(const struct sm_perf_record *record, struct sm_perf_mmap *mmap);
bool sm_perf_decode_comm(const struct sm_perf_record *record, struct sm_perf_comm *comm);
bool sm_perf_decode_task(const struct sm_perf_record *record, struct sm_perf_task *task);
bool sm_perf_decode_ksymbol(const struct sm_perf_record *record, struct sm_perf_ksymbol *symbol);

/** Its thread is in the trailer. */
static inline bool sm_perf_is_switch(const struct sm_perf_record *record)
{
	return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

/** What its thread does from then on. */
static inline enum sm_waiting sm_perf_switch_kind(const struct sm_perf_record *record)
{
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		return SM_NOT_WAITING;
	return record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SM_READY : SM_BLOCKED;
}
