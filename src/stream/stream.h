/*
 * Turns the kernel's records into samples, wherever the records come from:
 *
 *   source -> queue.h (time order) -> sideband.h (maps) -> worker.h (weights, filter, stack, names) -> sink
 *
 * This file is the state that the stages share.
 */
#pragma once

#include "base/heap.h"
#include "base/lock.h"
#include "model/filter.h"
#include "model/profile.h"
#include "perfdata/header.h"
#include "process/machine.h"
#include "unwind/known.h"

#define SM_KERNEL_NAME "[kernel.kallsyms]"

/** Everything is borrowed, and outlives the stream. */
struct sm_stream_opts {
	const struct sm_perf_header *header;
	struct sm_profile *profile; /* takes frames, tasks and warnings; its origin is known */
	struct sm_symbolizer_opts symbols;
	struct sm_filter filter;
	enum sm_detail detail;
	bool by_cpu;
	uint64_t size;	      /* roughly how many bytes of records will come, to size the caches */
	bool without_callers; /* only a wait keeps them, as they say what it was for */
	bool names_data;      /* that memory samples touched */
};

/** A time by the recording's clock, and a time of day that is no earlier than it was then. Zeros if unknown. */
struct sm_dating {
	uint64_t time, wall_time;
};

struct sm_losses {
	uint64_t lost_records, lost_samples, throttles;
	uint64_t unreadable, first_unreadable; /* how many records, and the lowest position of one */
};

/** What processes.h keeps besides the profile's list, in the same order. */
struct sm_process_facts {
	uint32_t previous; /* the process that had its pid before, counted from 1; or 0 */
	uint64_t born, program_since;
};

struct sm_process_index {
	struct sm_map latest; /* by pid, counted from 1 */
	SM_VEC(struct sm_process_facts) facts;
	uint32_t command; /* the one that seems to be the recorded command, likewise */
	bool has_seen_exec;
};

struct sm_stream {
	struct sm_stream_opts opts;
	pthread_mutex_t lock; /* for workers that add to the profile's strings, frames and tasks, or to `losses` */
	struct sm_symbolizer *symbolizer;
	struct sm_machine *machine;
	struct sm_machine *data_machine; /* with `names_data`: all mappings, of code or not */
	struct sm_known_rules *known_rules;
	struct sm_module *kernel;  /* NULL if no record has mapped it */
	struct sm_intern binaries; /* the paths in the header */
	SM_VEC(struct sm_build_id) build_ids;
	struct sm_build_id kernel_build_id;
	struct sm_map started; /* the ids of threads that started during the recording */
	struct sm_process_index processes;
	struct sm_losses losses;
	sm_heap queue;
	uint64_t latest; /* time of any record that was queued */
	bool timed;	 /* every record has a time */

	/* The source may set these. */
	struct sm_dating dating;
	struct sm_map deferred;	   /* the records of deferred call chains, by sm_hash_pair(cookie, tid) */
	bool knows_sideband;	   /* all side-band records were applied in a pass of their own, and count no more */
	bool is_traced;		   /* samples come from a processor trace, and so have many different addresses */
	bool names_earlier_stacks; /* than the filter's times, as a wait that began there may reach into them */
};

/** Where a source sends its samples. @time is from sm_stream_time(). */
struct sm_sink {
	struct sm_error *(*take)(void *context, const struct sm_perf_sample *sample, uint64_t time);
	void *context;
};

struct sm_error *sm_stream_new(const struct sm_stream_opts *opts, struct sm_stream **out);

/** What orders a record: its @time, or in a recording with no times its @position among the source's bytes. */
static inline uint64_t sm_stream_time(const struct sm_stream *stream, uint64_t time, uint64_t position)
{
	return stream->timed ? time : position;
}

/** Counts a record that cannot be decoded. Any thread may call it. */
void sm_stream_note_unreadable(struct sm_stream *stream, uint64_t position);

/** Warns of what the kernel dropped. */
struct sm_error *sm_stream_warn_of_losses(const struct sm_stream *stream);

void sm_stream_free(struct sm_stream *stream);
SM_DEFINE_AUTO(sm_stream)
