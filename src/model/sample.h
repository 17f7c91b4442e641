/* A single sample with its frames named, for those who want samples and not sums. All of it is borrowed. */
#pragma once

#include "base/error.h"
#include "model/access.h"
#include "model/tracepoint.h"

enum sm_branch_flag {
	SM_BRANCH_MISPREDICTED = 1,
	SM_BRANCH_PREDICTED = 2, /* with neither, the source does not say */
	SM_BRANCH_IN_TRANSACTION = 4,
	SM_BRANCH_ABORT = 8,
};

struct sm_sample_frame {
	uint64_t address;   /* at run time */
	const char *symbol; /* NULL if unknown */
	const char *module; /* NULL if unknown */
	uint64_t symbol_offset;
	uint32_t flags; /* enum sm_frame_flag; an inlined frame shares its address with the next */
	uint32_t id;	/* if not 0, frames of one input with the same id have the same symbol, module and flags */
};

struct sm_sample_branch {
	struct sm_sample_frame from, to;
	uint32_t flags, cycles;
};

struct sm_sample_hit {
	const struct sm_tracepoint *tracepoint; /* NULL for other events, or if the input lacks its format or data */
	struct sm_cursor raw;
	const struct sm_sample_frame
		*symbols; /* the kernel functions that fields point into, if its format prints any */
	size_t symbol_count;
};

struct sm_sample {
	const char *event;
	const char *thread_name;
	int32_t pid, tid, cpu; /* -1 if unknown */
	bool has_time, has_period, has_addr;
	bool has_call_path;		      /* false if only the sampled address was recorded */
	uint64_t time;			      /* nanoseconds */
	uint64_t period;		      /* or the counter's delta */
	struct sm_sample_frame addr;	      /* a data address, or where a traced branch went */
	const struct sm_sample_frame *frames; /* newest first, starting with the sample's own address */
	size_t frame_count;
	size_t shared_frames;			 /* at least this many of the outermost are as in the previous sample */
	const struct sm_sample_branch *branches; /* newest first */
	size_t branch_count;
	struct sm_sample_hit hit;
	const struct sm_access *access; /* NULL unless it is a memory sample */
	const char *data;		/* the name of what that touched, or NULL */
};

struct sm_sample_visitor {
	struct sm_error *(*visit)(void *context, const struct sm_sample *sample);
	void *context;
};
