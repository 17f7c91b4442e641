/* An unpacked pprof message in which every string index, function id and mapping id was checked. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/input.h"
#include "pprof/profile.pb-c.h"

struct sm_pprof_message {
	const SmPprof__Profile *head; /* all but the samples */
	const uint8_t *bytes;
	size_t size;
	uint64_t budget;			      /* of memory, for the head and for each sample */
	struct sm_map mappings, locations, functions; /* by id: a pointer, or a location's place */
	struct sm_arena head_arena, sample_arena;
	size_t sample_bytes; /* unpacked into sample_arena */
};

bool sm_pprof_recognise(const struct sm_input *input);

/** @bytes are borrowed, and took @stored_size before decompression. Clear @message even if this fails. */
struct sm_error *sm_pprof_open(const uint8_t *bytes, size_t size, uint64_t stored_size,
			       struct sm_pprof_message *message);

/** Lends the sample after *@at, which is 0 at first; NULL at the end. It has a value for each column. */
struct sm_error *sm_pprof_next_sample(struct sm_pprof_message *message, size_t *at, const SmPprof__Sample **sample);

/** The place of a location in `head`. */
struct sm_error *sm_pprof_find_location(const struct sm_pprof_message *message, uint64_t id, size_t *index);

/** NULL if there is none with that id. */
const SmPprof__Function *sm_pprof_function(const struct sm_pprof_message *message, uint64_t id);
const SmPprof__Mapping *sm_pprof_mapping(const struct sm_pprof_message *message, uint64_t id);

void sm_pprof_message_clear(struct sm_pprof_message *message);
