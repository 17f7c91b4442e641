/* What a self-profile says about its process and its counter. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

/** The counter and unit of a file whose metadata never reached the disk. */
#define SM_MM_NO_COUNTER "unknown"

struct sm_mm_metadata {
	const char *counter, *unit;
	const char *command; /* NULL if unknown */
	int32_t pid;	     /* -1 if unknown */
	uint64_t start_time; /* nanoseconds since 1970; 0 if unknown */

	bool from_region_api;
	bool overhead_subtracted;
	uint64_t overhead; /* of one region */
};

/** The strings go into @arena. */
struct sm_error *sm_mm_metadata_parse(const char *text, struct sm_arena *arena, struct sm_mm_metadata *out);
