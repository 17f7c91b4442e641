/* A perf.data in any container (file, pipe, compressed, directory) as runs of plain records in mapped memory. */
#pragma once

#include "base/arena.h"
#include "base/build_id.h"
#include "base/hash.h"
#include "base/input.h"
#include "base/warnings.h"
#include "perfdata/record.h"

struct sm_perf_event {
	struct perf_event_attr attr; /* in our byte order; what the file lacks is zero */
	const char *name;
	SM_VEC(uint64_t) ids;
};

struct sm_perf_binary {
	const char *path;
	struct sm_build_id build_id;
	bool is_kernel;
};

/** Whole records, none of them compressed. */
struct sm_perf_segment {
	struct sm_cursor records;
	const char *name; /* for messages */
	uint64_t offset;  /* of the first record, in what `name` says */
};

struct sm_perf_file {
	const char *name;
	bool swap;
	SM_VEC(struct sm_perf_event) events;
	SM_VEC(struct sm_perf_binary) binaries;
	SM_VEC(struct sm_perf_segment) segments;
	struct sm_cursor features[SM_FEATURE_COUNT]; /* `at` is NULL for an absent one */

	bool has_feature_bit[SM_FEATURE_COUNT]; /* the header promised it, even if the file was cut before it */

	struct sm_map event_of_id;
	struct sm_arena arena;
	SM_VEC(struct sm_mapped) mappings;
};

bool sm_perf_recognise(const struct sm_input *input);

/** @input must outlive the file. A recording that was cut short opens, with a warning. */
struct sm_error *sm_perf_open(struct sm_input *input, struct sm_warnings *warnings, struct sm_perf_file **out);

/** Appends an event, such as one synthesized from a trace. @name is copied, and may be NULL. */
struct sm_error *sm_perf_add_event(struct sm_perf_file *file, const struct perf_event_attr *attr, const char *name,
				   uint32_t *index);

/** The event that owns @id, or SM_NONE. */
static inline uint32_t sm_perf_event_of_id(const struct sm_perf_file *file, uint64_t id)
{
	return (uint32_t)sm_map_get(&file->event_of_id, id, UINT32_MAX);
}

/** The event that wrote a sample, or SM_NONE. */
uint32_t sm_perf_event_of_sample(const struct sm_perf_file *file, const struct sm_perf_record *record);

/** False if the sample is damaged or belongs to no known event. */
bool sm_perf_sample(const struct sm_perf_file *file, const struct sm_perf_record *record,
		    struct sm_perf_sample *sample);

/** Who and when, for a record of any type. */
void sm_perf_stamp(const struct sm_perf_file *file, const struct sm_perf_record *record, struct sm_perf_stamp *stamp);

/** Warns that the records of @segment end at @at, short of its end. */
struct sm_error *sm_perf_warn_unread(const struct sm_perf_segment *segment, const uint8_t *at,
				     struct sm_warnings *warnings);

/** Reads one of perf's padded strings, which have a 32-bit length first. */
const char *sm_perf_string(struct sm_cursor *cur);

/** A feature that is one string, or NULL. */
const char *sm_perf_feature_string(const struct sm_perf_file *file, enum sm_perf_feature feature);

void sm_perf_file_free(struct sm_perf_file *file);
SM_DEFINE_AUTO(sm_perf_file)
