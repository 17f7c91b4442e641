/* What the rest of a recording says about its SPE trace: where it lies, its clock, and which thread ran when. */
#pragma once

#include "perfdata/file.h"
#include "spe/records.h"

/** The payload of one AUXTRACE record. */
struct sm_spe_piece {
	struct sm_cursor bytes;
	const struct sm_perf_segment *segment;
	int32_t cpu, tid;
	uint64_t time; /* of the latest record before it */
};

struct sm_spe_switch {
	int32_t cpu, tid;
	uint64_t time;
};

struct sm_spe_context {
	SM_VEC(struct sm_spe_piece) pieces;
	SM_VEC(struct sm_spe_switch) switches; /* by CPU, then time */
	struct sm_map pid_of_tid;
	struct {
		uint64_t shift, multiplier, zero, cycles, mask;
	} clock;       /* the multiplier is 0 if unknown */
	uint64_t cuts; /* how often the trace's buffer was full */
};

/** Call it on a zeroed value. */
struct sm_error *sm_spe_context_read(const struct sm_perf_file *file, struct sm_spe_context *context);

/** Whose record it is, and when it was made. */
struct sm_perf_stamp sm_spe_stamp(const struct sm_spe_context *context, const struct sm_spe_piece *piece,
				  const struct sm_spe_record *record);

void sm_spe_context_clear(struct sm_spe_context *context);
