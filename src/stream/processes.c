#include "stream/processes.h"

static struct sm_process *process_of(const struct sm_stream *stream, uint32_t number)
{
	return number ? &stream->opts.profile->processes.items[number - 1] : NULL;
}

uint32_t sm_process_at(const struct sm_stream *stream, int32_t pid, uint64_t time)
{
	uint32_t number = (uint32_t)sm_map_get(&stream->processes.latest, (uint32_t)pid, 0);

	while (number && stream->processes.facts.items[number - 1].previous &&
	       stream->processes.facts.items[number - 1].born > time)
		number = stream->processes.facts.items[number - 1].previous;
	return number;
}

static struct sm_error *add(struct sm_stream *stream, struct sm_process process, uint64_t born)
{
	struct sm_profile *profile = stream->opts.profile;
	struct sm_process_facts facts = { sm_process_at(stream, process.pid, UINT64_MAX), born, born };

	SM_TRY(sm_vec_push(&stream->processes.facts, facts));
	SM_TRY(sm_vec_push(&profile->processes, process));
	return sm_map_put(&stream->processes.latest, (uint32_t)process.pid, profile->processes.count);
}

struct sm_error *sm_processes_fork(struct sm_stream *stream, const struct sm_perf_task *task, uint64_t time)
{
	const struct sm_process *parent = process_of(stream, sm_process_at(stream, task->parent_pid, time));

	if (task->pid != task->tid)
		return NULL;
	return add(stream,
		   (struct sm_process){ task->pid, parent ? parent->name : 0, .start = stream->timed ? time : 0 },
		   time);
}

struct sm_error *sm_processes_name(struct sm_stream *stream, const struct sm_perf_comm *comm, uint64_t time)
{
	uint32_t number = sm_process_at(stream, comm->pid, time);

	if (!number)
		SM_TRY(add(stream, (struct sm_process){ comm->pid }, 0));
	number = number ?: (uint32_t)stream->processes.facts.count;

	struct sm_process *process = process_of(stream, number);
	if (comm->is_exec) {
		/* A recorder's own command was forked before the recording, and is the first to exec. */
		if (!stream->processes.has_seen_exec && !process->start && stream->timed) {
			stream->processes.command = number;
			process->start = time;
		}
		stream->processes.has_seen_exec = true;
		stream->processes.facts.items[number - 1].program_since = time;
		process->command = 0;
		process->end = 0;
	}
	if (comm->pid != comm->tid && process->name)
		return NULL;
	return sm_profile_intern(stream->opts.profile, comm->name, strlen(comm->name), &process->name);
}

void sm_processes_exit(struct sm_stream *stream, const struct sm_perf_task *task, uint64_t time)
{
	struct sm_process *process = process_of(stream, sm_process_at(stream, task->pid, time));

	/* Its other threads may outlive the first. */
	if (process && stream->timed && (task->pid == task->tid || process->end))
		process->end = time;
}

struct sm_error *sm_processes_command(struct sm_stream *stream, const struct sm_command_note *note)
{
	uint32_t number = sm_process_at(stream, note->pid, note->time);

	if (!number || note->time < stream->processes.facts.items[number - 1].program_since)
		return NULL;
	return sm_profile_intern(stream->opts.profile, note->command, strlen(note->command),
				 &process_of(stream, number)->command);
}
