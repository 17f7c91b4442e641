/* What a memory sample says of the load or store that it caught. */
#pragma once

#include "base/scope.h"

#define SM_LATENCY_NAME "latency"
#define SM_HITM_NAME "hitm"
#define SM_NO_ADDRESS_NAME "[no address]"
#define SM_OTHER_LINES_NAME "[other lines]"

enum { SM_CACHE_LINE = 64 };

enum sm_access_kind { SM_ACCESS_UNKNOWN, SM_ACCESS_LOAD, SM_ACCESS_STORE };

struct sm_access {
	uint64_t address;  /* 0 if unknown */
	uint32_t latency;  /* in cycles; 0 if unknown */
	const char *level; /* that served it, such as "L2" or "L1 miss"; NULL if unknown */
	enum sm_access_kind kind;
	bool knows_hitm;
	bool is_hitm;	   /* another core had modified the line */
	bool is_from_peer; /* another core had the line, modified or not */
	bool is_locked, missed_tlb;
};

/** The frame that a memory sample gets below its stack, if any. */
enum sm_data_rows {
	SM_DATA_NONE,
	SM_DATA_NAMES,
	SM_DATA_LINES, /* and below a line that threads may share, one for the bytes that were touched */
	SM_DATA_LEVELS,
};

/** The `line` of a frame with SM_FRAME_BYTES. */
union sm_touched_bytes {
	uint32_t packed;
	struct {
		uint8_t offset, size; /* within the cache line */
		uint8_t kind;	      /* enum sm_access_kind */
		bool writes : 1, is_from_peer : 1;
	};
};
