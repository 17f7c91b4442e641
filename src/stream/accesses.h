/* What a tree sink adds for memory samples: their latency and hitm, and a frame for what they touched. */
#pragma once

#include "stream/worker.h"

/** Columns count from 1, and are 0 where the profile has none. */
struct sm_access_columns {
	uint32_t latency, hitm;
};

/** Samples that differ only in weight. They wait for their cache line's name, which takes all others on that line. */
struct sm_line_touch {
	uint64_t owner, place; /* the same for the same byte of memory */
	uint64_t address, time;
	sm_node_id node;
	uint32_t task;
	sm_string_id data;
	union sm_touched_bytes bytes;
	uint16_t event;
	uint16_t samples : 14, is_hitm : 1, is_shared : 1;
	uint32_t latency; /* summed, as is `value` */
	uint64_t value;
};

/** A zeroed value is ready. */
struct sm_accesses {
	struct sm_access_columns columns;
	struct sm_map frames; /* by the address of their name */
	struct sm_map events; /* the columns that had any */
	bool has_address, has_level, has_latency, knows_hitm;
	uint32_t last_event; /* among `events`, counted from 1 */
	SM_VEC(struct sm_line_touch) touches;
	struct sm_tally_recent *recent; /* places in `touches`, by hash */
	size_t sifted;			/* how many of them were compared with those */
};

/** Takes *@node on to the frame of the data or the level, if the profile has such frames. */
struct sm_error *sm_accesses_descend(struct sm_accesses *accesses, struct sm_stream *stream,
				     const struct sm_stream_sample *sample, sm_node_id *node);

/** Adds the latency and the hitm of the samples that @cell is of, at @time unless that is 0. */
struct sm_error *sm_accesses_add(const struct sm_access_columns *columns, struct sm_tally *tally, struct sm_cell cell,
				 uint32_t latency, bool is_hitm, uint64_t time);

/** Notes what a sample of @event had. */
struct sm_error *sm_accesses_note(struct sm_accesses *accesses, const struct sm_access *access, uint32_t event);

/** Keeps the sample that @cell is of for sm_lines_add(). */
struct sm_error *sm_accesses_hold(struct sm_accesses *accesses, struct sm_stream *stream,
				  const struct sm_stream_sample *sample, struct sm_cell cell, uint64_t time);

void sm_accesses_clear(struct sm_accesses *accesses);
