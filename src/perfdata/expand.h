/* Compressed records. */
#pragma once

#include "perfdata/file.h"

static inline bool sm_perf_is_compressed(const struct sm_perf_record *record)
{
	return record->type == SM_RECORD_COMPRESSED || record->type == SM_RECORD_COMPRESSED2;
}

/** Replaces @segment with a temporary copy in which compressed records are expanded. */
struct sm_error *sm_perf_expand(struct sm_perf_file *file, struct sm_perf_segment *segment,
				struct sm_warnings *warnings);
