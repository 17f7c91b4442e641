/* The traced threads. Each keeps its history as it moves between CPUs. */
#pragma once

#include "base/hash.h"
#include "pt/history.h"

struct sm_pt_thread {
	int32_t pid, tid;
	struct sm_pt_history history;
	uint64_t unsampled; /* instructions since the last synthesized sample */
	uint64_t due;	    /* the time of the next one, when the period is a time */
};

/** A zeroed table is empty. */
struct sm_pt_threads {
	struct sm_map by_key;
};

/** NULL if there is none. Each @cpu has an idle thread and an unknown one of its own. */
struct sm_pt_thread *sm_pt_threads_find(const struct sm_pt_threads *threads, int32_t tid, int32_t cpu);

/** Finds or adds one, which lasts as long as the table. A new one has pid -1. */
struct sm_error *sm_pt_threads_get(struct sm_pt_threads *threads, int32_t tid, int32_t cpu, struct sm_pt_thread **out);

void sm_pt_threads_clear(struct sm_pt_threads *threads);
