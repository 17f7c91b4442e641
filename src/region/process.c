#include "region/state.h"

#include <errno.h>
#include <sys/mman.h>

enum { TID_BITS = 22, KEY_ROOM = 4096 };

struct sm_error *sm_region_private_memory(size_t size, void **out)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	SM_TRY_ALLOC(memory != MAP_FAILED);
	madvise(memory, size, MADV_NOHUGEPAGE);
	if (madvise(memory, size, MADV_WIPEONFORK)) {
		int cause = errno;

		munmap(memory, size);
		return sm_error_system(cause, "regions need MADV_WIPEONFORK, of Linux 4.14");
	}
	*out = memory;
	return NULL;
}

/* Writing is a cancellation point, at which a thread would die with the lock. */
void sm_region_lock(struct sm_region_process *process)
{
	pthread_mutex_lock(&process->lock);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &process->cancel_state);
}

void sm_region_unlock(struct sm_region_process *process)
{
	int state = process->cancel_state;

	pthread_mutex_unlock(&process->lock);
	pthread_setcancelstate(state, NULL);
}

void sm_region_complain(struct sm_region_process *process, enum sm_region_trouble trouble, struct sm_error *error)
{
	if (error && !(process->troubles & 1U << trouble)) {
		process->troubles |= 1U << trouble;
		sm_error_free(sm_region_files_note(&process->files, process->files.warning, sm_error_message(error)));
		if (!process->error)
			process->error = SM_TAKE(error);
	}
	sm_error_free(error);
}

struct sm_error *sm_region_describe(struct sm_regions *regions)
{
	struct sm_region_files *files = &regions->process->files;

	SM_TRY(sm_region_files_describe(files));
	sm_vec_each (text, &regions->run.counters.warnings.texts)
		SM_TRY(sm_region_files_note(files, files->warning, *text));
	return NULL;
}

static struct sm_error *start_child(struct sm_regions *regions)
{
	regions->process->started = true;
	SM_TRY(sm_region_files_create(&regions->process->files, &regions->run));
	return sm_region_describe(regions);
}

static struct sm_error *start_thread(struct sm_regions *regions, struct sm_region_thread *thread)
{
	const struct sm_region_counters *counters = &regions->run.counters;
	uint64_t *uses;

	/* The kernel reuses the ids of threads that ended, but their counters have nothing in common. */
	SM_TRY(sm_map_slot(&regions->process->uses_of_tid, (uint64_t)gettid(), &uses));
	thread->id = (uint32_t)gettid() + (uint32_t)((*uses)++ << TID_BITS);

	/* Touched now, so that no region is charged with their page faults. */
	memset(&thread->cache, 0, sizeof(thread->cache));
	memset(thread->records, 0, counters->count * sizeof(thread->records[0]));
	sm_buf_repeat(&thread->key, 0, KEY_ROOM);
	SM_TRY(sm_buf_check(&thread->key));

	SM_TRY(sm_thread_counters_open(&thread->counters, counters));
	thread->only_time = thread->counters.method == SM_READ_CLOCK && !thread->subtracts;
	sm_thread_counters_read(&thread->counters, thread->excluded);
	for (uint32_t i = 0; i < counters->count; i++)
		if (counters->list[i].tool == SM_TOOL_DURATION_TIME)
			thread->excluded[i] = regions->clock_origin;
	return thread->counters.failed ? sm_thread_counters_check(&thread->counters) : NULL;
}

struct sm_error *sm_region_attach(struct sm_regions *regions, struct sm_region_thread *thread)
{
	struct sm_region_process *process = regions->process;

	if (!process->started)
		sm_region_complain(process, SM_TROUBLE_WRITING, start_child(regions));
	thread->regions = regions;
	thread->subtracts = regions->run.subtracts;
	thread->counter_count = regions->run.counters.count;
	thread->flush_at = SM_REGION_BUFFER;
	thread->pthread = pthread_self();
	thread->link = &process->threads;
	thread->next = process->threads;
	if (thread->next)
		thread->next->link = &thread->next;
	process->threads = thread;

	struct sm_error *error = start_thread(regions, thread);
	thread->state = error ? SM_THREAD_BROKEN : SM_THREAD_RECORDING;
	return error;
}

static struct sm_error *write_records(struct sm_region_thread *thread, uint32_t first, uint32_t count)
{
	struct sm_region_files *files = &thread->regions->process->files;
	char name[sizeof(thread->name)] = "";

	pthread_getname_np(thread->pthread, name, sizeof(name));
	if (!thread->name_id || (*name && strcmp(name, thread->name) != 0)) {
		memcpy(thread->name, name, sizeof(name));
		SM_TRY(sm_region_files_add_label(files, name, strlen(name), &thread->name_id));
	}
	for (uint32_t i = 0; i < thread->counter_count; i++)
		SM_TRY(sm_region_files_write(files, i, &thread->records[i][first], count, thread->name_id));
	return NULL;
}

void sm_region_write_out(struct sm_region_thread *thread)
{
	struct sm_region_process *process = thread->regions->process;
	uint32_t first = thread->written;

	thread->written = atomic_load_explicit(&thread->filled, memory_order_acquire);
	if (thread->written == first)
		return;
	sm_region_complain(process, SM_TROUBLE_COUNTER, sm_thread_counters_check(&thread->counters));
	sm_region_complain(process, SM_TROUBLE_WRITING, write_records(thread, first, thread->written - first));
}

void sm_region_detach(struct sm_region_thread *thread)
{
	sm_region_write_out(thread);
	*thread->link = thread->next;
	if (thread->next)
		thread->next->link = thread->link;
	sm_thread_counters_close(&thread->counters);
	sm_vec_clear(&thread->stack);
	sm_intern_clear(&thread->labels);
	sm_vec_clear(&thread->label_ids);
	sm_buf_clear(&thread->key);
}
