/*
 * With a perf map, node also writes isolate-ADDRESS-PID-v8.log into its current folder, and NODE_OPTIONS cannot turn
 * that off. This removes those of one process.
 */
#pragma once

#include "record/jits.h"

struct sm_node_logs {
	int folder; /* its current one; or -1 */
	int inner;  /* the pid in their names */
	bool may_be_wanted, is_swept;
};

struct sm_node_logs sm_node_logs_of(const struct sm_jit_process *process);

/** Call it often while the process runs. */
void sm_node_logs_watch(struct sm_node_logs *logs, const struct sm_jit_process *process);

/** Removes what is left, and lets go of the folder. It may be called again. */
void sm_node_logs_finish(struct sm_node_logs *logs);
