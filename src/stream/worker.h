/* Weighs a sample, filters it, unwinds it and names its frames. Every sink has one worker, on one thread. */
#pragma once

#include "data/namer.h"
#include "stream/stack.h"
#include "stream/weights.h"

/** Whose sample it is. */
struct sm_owner {
	uint32_t number;     /* counts the owners that this worker has met, from 0 */
	bool is_kept;	     /* by the filter, its times aside */
	struct sm_task task; /* has a name only if kept: ":TID" where none is known, as in perf */
};

/** What became of one address of a stack. */
struct sm_named_address {
	uint32_t frames_through; /* how many frames the stack has from its root up to and including this address */
	uint32_t symbol_offset;
};

/** The latest sample that a worker took. */
struct sm_stream_sample {
	struct sm_weights weights;
	struct sm_owner owner;
	enum sm_waiting waiting;
	bool is_access;
	struct sm_access access;
	struct sm_datum datum; /* with `data` */
	const char *data;      /* its name, if the stream names data and the access has an address; else NULL */
	bool is_kept;	       /* by the filter */
	bool has_stack;	       /* if not, the rest is that of an earlier sample */
	struct sm_stack *stack;
	struct sm_named_address *addresses; /* those of `stack`, but root first */
	SM_VEC(sm_frame_id) frames;	    /* root first; SM_CUT_FRAME_NAME is the root of a stack that was cut */
	size_t shared_addresses;	    /* how many, from the root, are as in the previous kept sample */
	size_t shared_frames;
	struct sm_cut cut;
};

struct sm_worker;

/** Without @wants_stacks, samples are only weighed and filtered. */
struct sm_error *sm_worker_new(struct sm_stream *stream, bool wants_stacks, struct sm_worker **out);

/** The samples of one counter group must come in time order. *@out is valid until the next call. */
struct sm_error *sm_worker_take(struct sm_worker *worker, const struct sm_perf_sample *raw, uint64_t time,
				const struct sm_stream_sample **out);

/** Finds the owner of a sample, or of a count that was not sampled. @is_starting is as in sm_task. */
struct sm_error *sm_worker_owner(struct sm_worker *worker, const struct sm_perf_stamp *stamp, uint64_t time,
				 bool is_starting, struct sm_owner *owner);

/** Names another address of the latest sample, such as an end of a branch. *@out is valid until the next call. */
struct sm_error *sm_worker_resolve(struct sm_worker *worker, uint64_t address, const struct sm_resolved **out);

/** Where an address of the latest sample lies. */
struct sm_code_site sm_worker_site(const struct sm_worker *worker, uint64_t address);

void sm_worker_free(struct sm_worker *worker);
SM_DEFINE_AUTO(sm_worker)
