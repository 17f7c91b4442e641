/* Keeps the profile's list of processes from the records of forks, execs and exits. Not while a worker runs. */
#pragma once

#include "perfdata/notes.h"
#include "perfdata/sideband.h"
#include "stream/stream.h"

struct sm_error *sm_processes_fork(struct sm_stream *stream, const struct sm_perf_task *task, uint64_t time);
struct sm_error *sm_processes_name(struct sm_stream *stream, const struct sm_perf_comm *comm, uint64_t time);
void sm_processes_exit(struct sm_stream *stream, const struct sm_perf_task *task, uint64_t time);

/** After the records up to its time. */
struct sm_error *sm_processes_command(struct sm_stream *stream, const struct sm_command_note *note);

/** The one that had @pid at @time, counted from 1 as in sm_task; or 0. Any thread may ask. */
uint32_t sm_process_at(const struct sm_stream *stream, int32_t pid, uint64_t time);
