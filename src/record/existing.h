/* Records for what was there before the recording began, of which the kernel says nothing. */
#pragma once

#include "record/binaries.h"
#include "record/commands.h"
#include "record/evlist.h"

struct sm_existing {
	const struct sm_record_request *request;
	const struct sm_record_plan *plan;
	struct sm_perf_writer *writer;
	struct sm_binaries *binaries;
	uint64_t id;		/* of an event in the file */
	struct sm_buf *records; /* takes the records; the writer gets their build ids */
	struct sm_commands *commands;
};

/** Describes the kernel's own mappings, and the names and mappings of the target's threads. */
struct sm_error *sm_existing_describe(const struct sm_existing *existing);

/** Appends a switch record for each of the target's threads that is blocked. Call it just after enabling the events. */
struct sm_error *sm_existing_waits(const struct sm_evlist *evlist, struct sm_buf *records);
