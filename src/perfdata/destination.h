/* Where a recording goes: a private file that takes an older one's place only when told to, or a stream. */
#pragma once

#include "base/draft.h"

struct sm_perf_destination {
	int fd;
	const char *name; /* for messages */
	bool is_stream;
	struct sm_draft draft;
};

/** Clear @destination even if this fails. @path is borrowed. */
struct sm_error *sm_perf_destination_open(const char *path, struct sm_perf_destination *destination);

/** Gives the file its name; one that had it becomes PATH.old. */
struct sm_error *sm_perf_destination_publish(struct sm_perf_destination *destination);

/** Removes the file if it was never published. */
void sm_perf_destination_clear(struct sm_perf_destination *destination);
