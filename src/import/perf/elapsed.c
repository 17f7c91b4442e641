#include "import/perf/elapsed.h"

#include "stream/processes.h"

#define START_UP_NS 50000000 /* for which a recording of whole CPUs outlasts the command that times it */

static struct sm_error *take_run(struct sm_session *session, struct sm_run_note note)
{
	struct sm_profile *profile = session->reading->profile;

	session->run = note;
	profile->cpu_time = (struct sm_cpu_time){ note.cpu_ns, note.user_ns, note.kernel_ns };
	profile->origin.target = *note.target ? note.target : NULL;
	return sm_profile_keep(profile, &profile->origin.target);
}

struct sm_error *sm_elapsed_read_notes(struct sm_session *session)
{
	const struct sm_profile *profile = session->reading->profile;
	struct sm_command_note command;
	struct sm_perf_record record;
	struct sm_run_note run;

	if (session->stream->processes.command) {
		const struct sm_process *process = &profile->processes.items[session->stream->processes.command - 1];

		session->run = (struct sm_run_note){ process->start, process->end };
	}
	sm_vec_each (start, &session->notes) {
		sm_perf_record_at(&session->file->header, *start, &record);
		if (sm_perf_decode_run_note(&record, &run))
			SM_TRY(take_run(session, run));
		else if (sm_perf_decode_command_note(&record, &command))
			SM_TRY(sm_processes_command(session->stream, &command));
	}
	return NULL;
}

void sm_elapsed_settle(const struct sm_session *session)
{
	const struct sm_filter *filter = &session->reading->opts->filter;
	struct sm_profile *profile = session->reading->profile;
	uint64_t start = session->run.start, end = session->run.end;

	profile->is_filtered = sm_filter_is_set(filter);
	/* The first process to exec may be any, if others' samples reach far past its life. */
	if (!start || end <= start || (!session->run.target && profile->duration_ns > end - start + START_UP_NS))
		return;
	if (filter->by_time) {
		start = SM_MAX(start, filter->from_time);
		end = SM_MIN(end, filter->to_time);
	}
	profile->elapsed_ns = end - SM_MIN(start, end);
	profile->run_start = session->run.start;
}
