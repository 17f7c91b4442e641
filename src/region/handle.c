/* The life of a handle: opening, the end of a thread or of the process, and closing. */
#include "region/state.h"

#include <sys/mman.h>

/* The C++ ABI's atexit(), which libc has: it passes an argument, and a handler can be run early and removed. */
int __cxa_atexit(void (*handler)(void *), void *argument, void *owner);
void __cxa_finalize(void *owner);

static void destroy(struct sm_regions *regions)
{
	sm_region_files_close(&regions->process->files);
	sm_map_clear(&regions->process->uses_of_tid);
	sm_error_free(regions->process->error);
	munmap(regions->process, sizeof(*regions->process));
	pthread_key_delete(regions->key);
	sm_region_counters_clear(&regions->run.counters);
	free(regions);
}

/* A closed handle lasts until the last thread that used it has ended, since each comes back here. */
static void release(struct sm_regions *regions, struct sm_region_thread *thread, bool closes)
{
	struct sm_region_process *process = regions->process;

	sm_region_lock(process);
	if (thread && thread->state != SM_THREAD_NEW)
		sm_region_detach(thread);
	if (closes)
		sm_region_files_close(&process->files);
	process->closed |= closes;

	bool is_last = process->closed && !process->threads;
	pthread_setspecific(regions->key, NULL);
	sm_region_unlock(process);
	if (thread)
		munmap(thread, sizeof(*thread));
	if (is_last)
		destroy(regions);
}

static void at_thread_exit(void *state)
{
	struct sm_region_thread *thread = state;

	if (thread->state == SM_THREAD_NEW) {
		munmap(thread, sizeof(*thread));
		return;
	}
	pthread_setspecific(thread->regions->key, thread);
	sm_region_end_all(thread);
	release(thread->regions, thread, false);
}

static void finish(void *handle)
{
	struct sm_regions *regions = handle;
	struct sm_region_process *process = regions->process;
	struct sm_region_thread *own = pthread_getspecific(regions->key);

	sm_region_end_all(own);
	if (own) /* for the regions of later exit handlers and destructors */
		own->flush_at = 1;
	sm_region_lock(process);
	for (struct sm_region_thread *thread = process->threads; thread; thread = thread->next) {
		sm_region_write_out(thread);
		if (thread->depth)
			sm_region_complain(process, SM_TROUBLE_LEFT_OPEN,
					   sm_error_new(SM_ERROR_USAGE,
							"another thread was inside a region at the end; "
							"a region that never ends is missing"));
	}
	if (process->started)
		sm_region_complain(process, SM_TROUBLE_WRITING,
				   sm_region_files_note(&process->files, process->files.finished, SM_MM_FINISHED));
	sm_region_unlock(process);
}

static struct sm_error *start(struct sm_regions *regions, const struct sm_regions_opts *opts,
			      const struct sm_event_resolver *resolver)
{
	struct sm_region_process *process = regions->process;

	SM_TRY(sm_region_run_init(&regions->run, opts, resolver));
	regions->clock_origin = sm_monotonic_ns();
	regions->opener = getpid();
	process->started = true;
	SM_TRY(sm_region_files_create(&process->files, &regions->run));
	SM_TRY(sm_region_start_thread(regions));
	sm_region_calibrate(regions, pthread_getspecific(regions->key));
	if (process->error)
		return SM_TAKE(process->error);
	SM_TRY(sm_region_describe(regions));
	return __cxa_atexit(finish, regions, regions) ? sm_error_no_memory() : NULL;
}

static struct sm_error *prepare_handle(struct sm_regions *regions)
{
	void *process = NULL;

	SM_TRY(sm_region_private_memory(sizeof(*regions->process), &process));

	int status = pthread_key_create(&regions->key, at_thread_exit);
	if (status) {
		munmap(process, sizeof(*regions->process));
		return sm_error_system(status, "cannot keep regions per thread");
	}
	regions->process = process;
	return NULL;
}

struct sm_error *sm_regions_open_with(const struct sm_regions_opts *opts, const struct sm_event_resolver *resolver,
				      struct sm_regions **out)
{
	struct sm_regions_opts settings;

	*out = NULL;
	SM_TRY(sm_region_settings(opts, &settings));
	if (!settings.directory)
		return NULL;

	SM_AUTO_FREE struct sm_regions *fresh = calloc(1, sizeof(*fresh));
	SM_TRY_ALLOC(fresh);
	SM_TRY(prepare_handle(fresh));

	struct sm_regions *regions = SM_TAKE(fresh);
	struct sm_error *error = start(regions, &settings, resolver);
	if (error) {
		sm_region_files_discard(&regions->process->files);
		release(regions, pthread_getspecific(regions->key), true);
	} else {
		*out = regions;
	}
	return error;
}

struct sm_error *sm_regions_close(struct sm_regions *regions)
{
	if (!regions)
		return NULL;
	__cxa_finalize(regions); /* runs finish(), unless exit() already has */

	struct sm_error *error = sm_regions_flush(regions);
	release(regions, pthread_getspecific(regions->key), true);
	return error;
}
