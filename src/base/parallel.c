#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

struct job {
	struct sm_error *(*work)(void *context, unsigned worker);
	void *context;
	unsigned worker;
	pthread_t thread;
	bool threaded;
	struct sm_error *error;
};

unsigned sm_cpus_available(void)
{
	cpu_set_t set;
	long count = sched_getaffinity(0, sizeof(set), &set) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&set);

	return (unsigned)SM_MAX(count, 1);
}

static void *run(void *argument)
{
	struct job *job = argument;

	job->error = job->work(job->context, job->worker);
	return NULL;
}

struct sm_error *sm_parallel(unsigned workers, struct sm_error *(*work)(void *context, unsigned worker), void *context)
{
	SM_AUTO_FREE struct job *jobs = calloc(workers + 1, sizeof(*jobs));
	struct sm_error *error = NULL;

	SM_TRY_ALLOC(jobs);
	for (unsigned i = 0; i < workers; i++) {
		jobs[i] = (struct job){ .work = work, .context = context, .worker = i };
		jobs[i].threaded = i && !pthread_create(&jobs[i].thread, NULL, run, &jobs[i]);
	}
	for (unsigned i = 0; i < workers; i++) {
		if (jobs[i].threaded)
			pthread_join(jobs[i].thread, NULL);
		else
			run(&jobs[i]);
		if (error)
			sm_error_free(jobs[i].error);
		else
			error = jobs[i].error;
	}
	return error;
}

int sm_thread_start(pthread_t *thread, void *(*run_thread)(void *), void *context)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int failure = pthread_create(thread, NULL, run_thread, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return failure;
}
