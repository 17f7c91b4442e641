/* The .mm_profdata files of one process, one per counter, with equal string ids. Not thread-safe. */
#pragma once

#include "region/counters.h"
#include "region/format.h"

/** What all processes that share a handle say in their files. */
struct sm_region_run {
	const char *directory, *name, *command;
	uint64_t start_time; /* since 1970 */
	bool subtracts;
	uint64_t overhead[SM_REGION_MAX_COUNTERS]; /* of one region */
	struct sm_region_counters counters;
};

/** Zeroed, or after a failed write, the files are closed: they take everything and write nothing. */
struct sm_region_files {
	const struct sm_region_run *run;
	uint32_t count;
	int fds[SM_REGION_MAX_COUNTERS];
	char *paths[SM_REGION_MAX_COUNTERS];
	struct sm_buf strings, index; /* not written yet */
	uint64_t strings_written;
	uint64_t activity, thread_name, warning, finished; /* the kinds' string ids */
	uint32_t depths;				   /* how many nesting depths are mapped to `activity` */
};

/** Never replaces a file. After an error none is left. */
struct sm_error *sm_region_files_create(struct sm_region_files *files, const struct sm_region_run *run);

/** Writes the metadata, after which the files are valid at any moment. */
struct sm_error *sm_region_files_describe(struct sm_region_files *files);

/** Stores a label and its arguments, which are the NUL-separated parts of @size bytes that a NUL follows. */
struct sm_error *sm_region_files_add_label(struct sm_region_files *files, const char *parts, size_t size, uint64_t *id);

/** A record stores its nesting depth as its kind. This makes the kinds 1 to @depth read as ordinary activities. */
void sm_region_files_allow_depth(struct sm_region_files *files, uint32_t depth);

/** Writes up to a page of one thread's records, with the id of the thread's name, after the strings that they use. */
struct sm_error *sm_region_files_write(struct sm_region_files *files, uint32_t counter,
				       const struct sm_mm_record *records, size_t count, uint64_t thread_name);

/** Adds a note of @kind to every file. */
struct sm_error *sm_region_files_note(struct sm_region_files *files, uint64_t kind, const char *text);

void sm_region_files_close(struct sm_region_files *files);

/** Closes and deletes them. */
void sm_region_files_discard(struct sm_region_files *files);

static inline struct sm_mm_record sm_mm_record_of(uint64_t kind, uint64_t label, uint32_t thread, uint64_t first,
						  uint64_t second)
{
	return (struct sm_mm_record){
		kind, label, thread, (uint32_t)first, (uint32_t)second, (uint32_t)(first >> 32 << 16 | second >> 32),
	};
}
