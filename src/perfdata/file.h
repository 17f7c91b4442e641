/* A perf.data in any container (file, pipe, compressed, directory) as runs of plain records in mapped memory. */
#pragma once

#include "base/input.h"
#include "base/warnings.h"
#include "perfdata/header.h"

/** Whole records, none of them compressed. */
struct sm_perf_segment {
	struct sm_cursor records;
	const char *name; /* for messages */
	uint64_t offset;  /* of the first record, in what `name` says */
};

struct sm_perf_file {
	struct sm_perf_header header;
	SM_VEC(struct sm_perf_segment) segments;
	struct sm_cursor features[SM_FEATURE_COUNT]; /* `at` is NULL for an absent one */
	bool has_feature_bit[SM_FEATURE_COUNT];	     /* the header promised it, even if the file was cut before it */
	SM_VEC(struct sm_mapped) mappings;
};

bool sm_perf_recognise(const struct sm_input *input);

/** @input must outlive the file. A recording that was cut short opens, with a warning. */
struct sm_error *sm_perf_open(struct sm_input *input, struct sm_warnings *warnings, struct sm_perf_file **out);

/** Warns that the records of @segment end at @at, short of its end. */
struct sm_error *sm_perf_warn_unread(const struct sm_perf_segment *segment, const uint8_t *at,
				     struct sm_warnings *warnings);

/** Reads one of perf's padded strings, which have a 32-bit length first. */
const char *sm_perf_string(struct sm_cursor *cur);

/** A feature that is one string, or NULL. */
const char *sm_perf_feature_string(const struct sm_perf_file *file, enum sm_perf_feature feature);

void sm_perf_file_free(struct sm_perf_file *file);
SM_DEFINE_AUTO(sm_perf_file)
