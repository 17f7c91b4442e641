/* A perf.data after one quick pass: who ran what and when is known, and the samples are cut into chunks. */
#pragma once

#include "import/reader.h"
#include "perfdata/file.h"
#include "process/machine.h"
#include "pt/trace.h"
#include "unwind/known.h"

/** A run of records that one thread can take on its own. */
struct sm_chunk {
	struct sm_cursor records;
	uint64_t position; /* of its first record, among all the bytes of records */
	size_t first_seed, seed_count;
};

/** A record, and its place in time: its timestamp, or its position in a recording that has none. */
struct sm_placed {
	const uint8_t *start;
	uint64_t moment;
};

/** What one thread counted of one of the file's events beyond its samples. */
struct sm_remainder {
	uint32_t event;
	int32_t pid, tid;
	bool in_kernel;
	uint64_t value;
	uint64_t first_time, last_time; /* at which the thread was seen */
};

struct sm_losses {
	uint64_t lost_records, lost_samples, throttles, unreadable;
	const char *unreadable_in; /* where the first one is */
	uint64_t unreadable_at;
};

struct sm_session {
	struct sm_reading *reading;
	struct sm_perf_file *file;
	struct sm_symbolizer *symbolizer;
	struct sm_machine *machine;
	struct sm_known_rules *known_rules;
	struct sm_module *kernel; /* NULL if the recording does not map it */
	struct sm_trace *trace;	  /* NULL if there is none to decode */
	bool timed;		  /* every record has a time */

	SM_VEC(struct sm_chunk) chunks;
	/* For each chunk, the last earlier sample of every counter group in it: what its first deltas start from. */
	SM_VEC(struct sm_placed) seeds;
	bool needs_order; /* readings of one counter are not in time order, so chunks cannot be taken alone */
	uint64_t size;	  /* of all records */

	struct sm_map deferred;	  /* the records of deferred call chains, by thread and cookie */
	SM_VEC(uint32_t) columns; /* the profile's event for each of the file's, or SM_NONE */
	struct sm_map started;	  /* the ids of threads that started during the recording */
	SM_VEC(struct sm_remainder) remainders;
	struct sm_losses losses;
};

/** Also fills the profile's origin and events. */
struct sm_error *sm_session_open(struct sm_reading *reading, bool for_script, struct sm_session **out);

/** Warns of what was lost and which binaries were not found. Call it once the samples were read. */
struct sm_error *sm_session_finish(struct sm_session *session);

/** Decodes again a record that the first pass found whole. */
static inline void sm_session_record(const struct sm_session *session, const uint8_t *start,
				     struct sm_perf_record *record)
{
	struct sm_cursor header =
		sm_cursor_of(start + offsetof(struct perf_event_header, size), 2, session->file->swap);
	struct sm_cursor whole = sm_cursor_of(start, sm_cursor_u16(&header), session->file->swap);

	sm_perf_next_record(&whole, record);
}

static inline uint64_t sm_session_moment(const struct sm_session *session, const struct sm_chunk *chunk,
					 const uint8_t *start, uint64_t time)
{
	return session->timed ? time : chunk->position + (uint64_t)(start - chunk->records.at);
}

/** The name that perf shows: ":TID" if none is known. May point into @spare. */
const char *sm_session_thread_name(const struct sm_session *session, int32_t tid, uint64_t moment,
				   char spare[static 16]);

void sm_session_free(struct sm_session *session);
SM_DEFINE_AUTO(sm_session)
