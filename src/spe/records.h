/* The records of Arm's Statistical Profiling Extension: Arm Architecture Reference Manual, "SPE Sample Record". */
#pragma once

#include "base/cursor.h"

enum sm_spe_operation { SM_SPE_OTHER, SM_SPE_LOAD, SM_SPE_STORE, SM_SPE_BRANCH };

/** The bits of an events packet. */
enum sm_spe_event {
	SM_SPE_L1_ACCESS = 1 << 2,
	SM_SPE_L1_MISS = 1 << 3,
	SM_SPE_TLB_ACCESS = 1 << 4,
	SM_SPE_TLB_MISS = 1 << 5,
	SM_SPE_MISPREDICTED = 1 << 7,
	SM_SPE_LLC_ACCESS = 1 << 8,
	SM_SPE_LLC_MISS = 1 << 9,
	SM_SPE_REMOTE = 1 << 10,
	SM_SPE_L2_ACCESS = 1 << 19,
	SM_SPE_L2_MISS = 1 << 20,
	SM_SPE_MODIFIED = 1 << 21,
	SM_SPE_SNOOPED = 1 << 23,
};

/** One sampled operation. What it lacks is 0. */
struct sm_spe_record {
	uint64_t pc, address, timestamp, events;
	uint32_t context, latency;
	enum sm_spe_operation operation;
	uint16_t source;
	bool has_source, has_context, is_atomic, in_kernel;
};

struct sm_spe_reader {
	struct sm_cursor bytes;
	size_t damaged;		     /* bytes that were part of no whole record */
	const uint8_t *first_damage; /* or NULL */
};

/** False at the end. It passes over what is damaged. */
bool sm_spe_next(struct sm_spe_reader *reader, struct sm_spe_record *record);
