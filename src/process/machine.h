/*
 * The threads and address spaces of a recorded machine, at any time during the recording.
 *
 * Changes are applied in time order, on one thread. Afterwards any thread may look things up, at any time.
 */
#pragma once

#include "process/space.h"

struct sm_machine;

/** The pid that kernel mappings belong to. */
#define SM_KERNEL_PID (-1)

struct sm_error *sm_machine_new(struct sm_machine **out);

/** Replaces whatever @mapping overlaps. */
struct sm_error *sm_machine_map(struct sm_machine *machine, uint64_t time, int32_t pid, struct sm_mapping mapping);

struct sm_fork {
	int32_t pid, tid, parent_pid, parent_tid;
	bool copies_maps;
};
struct sm_error *sm_machine_fork(struct sm_machine *machine, uint64_t time, struct sm_fork fork);

/** Names a thread. An exec also empties its address space, though the old one answers for what the new lacks. */
struct sm_error *sm_machine_name(struct sm_machine *machine, uint64_t time, int32_t pid, int32_t tid, const char *name,
				 bool is_exec);

/** Never NULL. The same pointer means the same mappings. */
const struct sm_space *sm_machine_space(const struct sm_machine *machine, int32_t pid, uint64_t time);

/** NULL if unknown. The same pointer means the same name. */
const char *sm_machine_thread_name(const struct sm_machine *machine, int32_t tid, uint64_t time);

/** The same, and sm_machine_birth() in one lookup. */
const char *sm_machine_thread(const struct sm_machine *machine, int32_t tid, uint64_t time, uint64_t *birth);

/** The process of a thread, or -1. */
int32_t sm_machine_pid(const struct sm_machine *machine, int32_t tid, uint64_t time);

/** When the thread that has this id at @time was forked; 0 if that was not seen. */
uint64_t sm_machine_birth(const struct sm_machine *machine, int32_t tid, uint64_t time);

void sm_machine_free(struct sm_machine *machine);
SM_DEFINE_AUTO(sm_machine)
