/* The buffers that a processor trace is written to, one beside each CPU's ring, and their way into the recording. */
#pragma once

#include "perfdata/writer.h"
#include "record/evlist.h"

struct sm_aux_area {
	const uint8_t *bytes; /* NULL if the CPU is not traced */
	bool has_wrapped;
	uint64_t written; /* by snapshots */
};

/** With a plan that has no trace, every function does nothing. */
struct sm_aux {
	struct sm_evlist *evlist;
	struct sm_perf_writer *writer;
	size_t size;			  /* of each area, a power of two */
	SM_VEC(struct sm_aux_area) areas; /* by ring */
	SM_VEC(int) poke_fds;
	uint64_t snapshots;
};

/** Maps the areas and describes the trace. Call it once the events are declared. Clear @aux even if it fails. */
struct sm_error *sm_aux_open(struct sm_evlist *evlist, struct sm_perf_writer *writer, struct sm_aux *aux);

/** Writes the new part of a full trace. */
struct sm_error *sm_aux_drain(struct sm_aux *aux);

/** Writes the newest trace, if snapshots are being taken. */
struct sm_error *sm_aux_snapshot(struct sm_aux *aux);

/** Call it before the evlist is cleared. */
void sm_aux_clear(struct sm_aux *aux);
