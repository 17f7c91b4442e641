/* One open self-profile: its events, and what their strings mean. */
#pragma once

#include "base/input.h"
#include "base/intern.h"
#include "base/warnings.h"
#include "import/selfprofile/metadata.h"
#include "import/selfprofile/string_table.h"

/** The most events that one call decodes. */
#define SM_MM_BATCH 1024

enum sm_mm_kind {
	SM_MM_KIND_OTHER,
	SM_MM_KIND_QUERY, /* or a generic activity */
	SM_MM_KIND_BLOCKED,
	SM_MM_KIND_LOAD,
	SM_MM_KIND_HASHING,
	SM_MM_KIND_CACHE_HIT,
	SM_MM_KIND_CACHE_HIT_COUNT,
	SM_MM_KIND_ARTIFACT_SIZE,
	SM_MM_KIND_THREAD_NAME,
	SM_MM_KIND_WARNING,
	SM_MM_KIND_FINISHED,
};

struct sm_mm_event {
	uint64_t start; /* the counter at the start of an interval or at an instant; or an integer event's value */
	uint64_t end;	/* the counter at the end of an interval; else SM_MM_INSTANT or SM_MM_INTEGER */
	uint64_t text;	/* the offset of its label and arguments */
	uint32_t thread;
	uint32_t depth; /* from 1; 0 if the file does not say */
	uint32_t label, kind_name;
	enum sm_mm_kind kind;
};

struct sm_mm_file {
	const char *name; /* for messages; borrowed */
	struct sm_mm_metadata metadata;
	uint64_t event_count;
	bool with_arguments; /* labels read "label(first, second)" */
	bool finished;	     /* the region API's mark that its process ended well was among the events decoded */
	struct sm_intern labels, kind_names;
	struct sm_mm_event events[SM_MM_BATCH];

	struct sm_mm_container container;
	struct sm_mm_strings strings;
	struct sm_map labels_by_offset, kinds_by_id;
	struct sm_buf text, label;
	struct sm_arena arena;
	uint8_t records[SM_MM_BATCH * sizeof(struct sm_mm_record)];
};

bool sm_mm_recognise(const struct sm_input *input);

/** @input must outlive the file. */
struct sm_error *sm_mm_file_open(struct sm_input *input, bool with_arguments, struct sm_mm_file **out);

/** Decodes @count events, at most SM_MM_BATCH, into file->events. */
struct sm_error *sm_mm_file_decode(struct sm_mm_file *file, uint64_t first, size_t count);

/** Lends "first, second" until the next call on @file, or NULL if @event has no arguments. */
struct sm_error *sm_mm_file_arguments(struct sm_mm_file *file, const struct sm_mm_event *event, const char **out);

/** Says what the file turned out to lack. Call it once every event was decoded. */
struct sm_error *sm_mm_file_warn(const struct sm_mm_file *file, struct sm_warnings *warnings);

static inline bool sm_mm_is_interval(const struct sm_mm_event *event)
{
	return event->end < SM_MM_INTEGER;
}

static inline const char *sm_mm_label(const struct sm_mm_file *file, uint32_t label)
{
	return sm_intern_get(&file->labels, label);
}

void sm_mm_file_free(struct sm_mm_file *file);
SM_DEFINE_AUTO(sm_mm_file)
