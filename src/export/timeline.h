/* The single intervals of self-profiles, as a timeline is given them. Strings last until the callback returns. */
#pragma once

#include "base/error.h"

struct sm_interval {
	const char *name, *kind, *arguments; /* arguments may be NULL */
	uint32_t thread;
	uint64_t start, end;
	bool is_instant; /* it has no end */
};

struct sm_timeline_visitor {
	const char *counter; /* what to measure intervals in; files with another are left out */
	/** Comes before a process's intervals. @start_time is in nanoseconds since 1970, or 0. */
	struct sm_error *(*process)(void *context, int32_t pid, const char *name, uint64_t start_time);
	/** Of two equal intervals the outer comes first, which is how viewers nest them. */
	struct sm_error *(*interval)(void *context, const struct sm_interval *interval);
	void *context;
};
