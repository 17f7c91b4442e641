#include "import/reader.h"

#include "base/parallel.h"

struct sm_error *sm_reading_require(const struct sm_reading *reading, unsigned fields)
{
	const struct sm_filter *filter = &reading->opts->filter;
	const struct {
		bool wanted;
		enum sm_field field;
		const char *what;
	} needs[] = {
		{ filter->pids.count, SM_FIELD_PID, "process ids, which --pid needs" },
		{ filter->tids.count, SM_FIELD_TID, "thread ids, which --tid needs" },
		{ filter->cpus.count || reading->opts->by_cpu, SM_FIELD_CPU,
		  "CPU numbers; record with --sample-cpu or -a" },
		{ filter->by_time, SM_FIELD_TIME, "times, which --time needs" },
		{ filter->thread_names.count, SM_FIELD_THREAD_NAME, "thread names, which --comms needs; try --focus" },
	};

	for (size_t i = 0; i < SM_COUNT(needs); i++)
		if (needs[i].wanted && !(fields & needs[i].field))
			return sm_error_new(SM_ERROR_USAGE, "%s: its samples have no %s", reading->input->name,
					    needs[i].what);
	return NULL;
}

unsigned sm_load_threads(const struct sm_load_opts *opts)
{
	return opts->threads ? opts->threads : sm_cpus_available();
}

void sm_reading_progress(const struct sm_reading *reading, uint64_t done, uint64_t total)
{
	const struct sm_load_opts *opts = reading->opts;

	if (opts->progress)
		opts->progress(opts->progress_context, reading->input->name, total ? (double)done / (double)total : -1);
}
