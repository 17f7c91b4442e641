/* Sees to it that the runtimes in a recording name their code, or tells the user how they would. */
#pragma once

#include "ops/launch.h"
#include "ops/node_logs.h"
#include "record/binaries.h"
#include "record/plan.h"

/** A process of a runtime that was switched on. */
struct sm_started_runtime {
	size_t place; /* in the list of struct sm_jits */
	struct sm_node_logs logs;
};

/** A zeroed value is empty. */
struct sm_runtimes {
	struct sm_launch launch;
	const struct sm_record_request *request;
	const struct sm_binaries *binaries;
	SM_VEC(struct sm_started_runtime) started;
	SM_VEC(uint8_t) seen_as;   /* an enum sm_runtime for each place in the list of struct sm_jits */
	struct sm_buf switched_on; /* after sm_runtimes_finish(): a line for the user, or empty */
};

/** Warns of attached processes that need a step. Both arguments are borrowed. */
struct sm_error *sm_runtimes_begin(struct sm_runtimes *runtimes, const struct sm_record_request *request,
				   const struct sm_binaries *binaries);

/** Call it after each round of recording. */
struct sm_error *sm_runtimes_watch(struct sm_runtimes *runtimes);

/** Once the command has ended: gets the maps of JVMs that still run, and warns of runtimes that wrote none. */
struct sm_error *sm_runtimes_finish(struct sm_runtimes *runtimes, bool has_failed);

void sm_runtimes_clear(struct sm_runtimes *runtimes);
