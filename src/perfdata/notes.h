/* What our recorder knows and perf.data has no place for. Each note is a PERF_RECORD_READ, which perf passes over. */
#pragma once

#include "base/buf.h"
#include "perfdata/record.h"

/** Times are the recording's, and 0 is unknown. */
struct sm_run_note {
	uint64_t start, end;
	uint64_t cpu_ns;	     /* exact */
	uint64_t user_ns, kernel_ns; /* as the kernel accounts them, by ticks */
	uint64_t wait_grain;
	const char *target; /* in words for a heading */
};

struct sm_command_note {
	int32_t pid;
	uint64_t time;
	const char *command;
};

/** These begin a record, up to its trailer, and return where it starts. */
size_t sm_perf_begin_run_note(struct sm_buf *out, const struct sm_run_note *note);
size_t sm_perf_begin_command_note(struct sm_buf *out, const struct sm_command_note *note);

/** False for any other record. Strings point into it. */
bool sm_perf_decode_run_note(const struct sm_perf_record *record, struct sm_run_note *note);
bool sm_perf_decode_command_note(const struct sm_perf_record *record, struct sm_command_note *note);
