/*
 * Beginning and ending regions. The usual path takes no lock, allocates nothing, and runs instructions that depend
 * only on the labels. Anything else happens between stop() and resume(), which keep it out of the counts.
 */
#include "region/state.h"

#include <errno.h>
#include <sys/mman.h>

#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define RARE __attribute__((noinline, cold))

/* A thread forgets its labels when it has this many, so that endless distinct arguments cost no memory. */
enum { MAX_REMEMBERED_LABELS = 65536, FIRST_STACK_SIZE = 32 };

SM_FLAT void read_values(struct sm_region_thread *thread)
{
	uint64_t *readings = thread->readings;

	sm_thread_counters_read(&thread->counters, readings);
	for (uint32_t i = 0; i < thread->counter_count; i++) {
		int64_t value = (int64_t)(readings[i] - thread->excluded[i]), before = (int64_t)thread->now[i];

		thread->now[i] = (uint64_t)SM_MAX(value, before);
	}
}

static inline uint64_t read_time(struct sm_region_thread *thread)
{
	return thread->now[0] = sm_monotonic_ns() - thread->excluded[0];
}

/* Leaves out of later values all that was counted since `now`, and @cost more for the return to the caller. */
static inline void skip_to_now(struct sm_region_thread *thread, const uint64_t *cost)
{
	uint64_t *readings = thread->readings;

	sm_thread_counters_read(&thread->counters, readings);
	for (uint32_t i = 0; i < thread->counter_count; i++)
		thread->excluded[i] = readings[i] + cost[i] - thread->now[i];
}

/* Locks, notes the counts for resume(), and returns errno. A thread that subtracts has noted them already. */
static int stop(struct sm_region_thread *thread)
{
	if (!thread->subtracts)
		read_values(thread);
	sm_region_lock(thread->regions->process);
	return errno;
}

/* Unlocks, and leaves out what was counted since stop(). Wall time stays in, so that threads' timelines agree. */
static void resume(struct sm_region_thread *thread, int saved_errno)
{
	uint64_t *readings = thread->readings;

	sm_region_unlock(thread->regions->process);
	errno = saved_errno;
	if (thread->subtracts)
		return;
	sm_thread_counters_read(&thread->counters, readings);
	for (uint32_t i = 0; i < thread->counter_count; i++)
		if (thread->counters.plan->list[i].tool != SM_TOOL_DURATION_TIME)
			thread->excluded[i] = readings[i] - thread->now[i];
}

static void give_up(struct sm_region_thread *thread, struct sm_error *error)
{
	thread->state = SM_THREAD_BROKEN;
	atomic_store_explicit(&thread->depth, 0, memory_order_relaxed);
	sm_region_complain(thread->regions->process, SM_TROUBLE_THREAD,
			   sm_error_prefix(error, "the later regions of a thread are missing"));
}

struct sm_error *sm_region_start_thread(struct sm_regions *regions)
{
	void *thread = pthread_getspecific(regions->key);

	if (!thread) {
		SM_TRY(sm_region_private_memory(sizeof(struct sm_region_thread), &thread));
		if (pthread_setspecific(regions->key, thread)) {
			munmap(thread, sizeof(struct sm_region_thread));
			return sm_error_no_memory();
		}
	}
	sm_region_lock(regions->process);

	struct sm_error *error = sm_region_attach(regions, thread);
	sm_region_unlock(regions->process);
	return error;
}

static inline bool is_recording(const struct sm_region_thread *thread)
{
	return thread && thread->state == SM_THREAD_RECORDING;
}

RARE static struct sm_region_thread *start_if_new(struct sm_regions *regions, const struct sm_region_thread *thread)
{
	if (thread && thread->state != SM_THREAD_NEW)
		return NULL;

	int saved_errno = errno;
	struct sm_error *error = sm_region_start_thread(regions);
	bool started = !error;

	sm_region_lock(regions->process);
	sm_region_complain(regions->process, SM_TROUBLE_THREAD,
			   sm_error_prefix(error, "the regions of a thread are missing"));
	sm_region_unlock(regions->process);
	errno = saved_errno;
	return started ? pthread_getspecific(regions->key) : NULL;
}

RARE static void grow_stack(struct sm_region_thread *thread)
{
	int saved_errno = stop(thread);
	struct sm_error *error = sm_vec_resize(&thread->stack, SM_MAX(2 * thread->stack.count, FIRST_STACK_SIZE));

	if (error)
		give_up(thread, error);
	sm_region_files_allow_depth(&thread->regions->process->files, (uint32_t)thread->stack.count);
	resume(thread, saved_errno);
}

static struct sm_error *remember_label(struct sm_region_thread *thread, const char *key, size_t size, uint64_t id)
{
	uint32_t index;

	SM_TRY(sm_buf_check(&thread->key));
	if (thread->label_ids.count == MAX_REMEMBERED_LABELS) {
		sm_intern_clear(&thread->labels);
		thread->label_ids.count = 0;
	}
	SM_TRY(sm_intern(&thread->labels, key, size, &index));
	return sm_vec_push(&thread->label_ids, id);
}

RARE static uint64_t add_label(struct sm_region_thread *thread, const char *key, size_t size)
{
	struct sm_region_process *process = thread->regions->process;
	int saved_errno = stop(thread);
	uint64_t id;

	sm_region_complain(process, SM_TROUBLE_WRITING, sm_region_files_add_label(&process->files, key, size, &id));

	struct sm_error *error = remember_label(thread, key, size, id);
	if (error)
		give_up(thread, error);
	resume(thread, saved_errno);
	return id;
}

static uint64_t look_up(struct sm_region_thread *thread, const char *key, size_t size)
{
	uint32_t index = thread->key.failed ? SM_NONE : sm_intern_find(&thread->labels, key, size);

	return index == SM_NONE ? add_label(thread, key, size) : thread->label_ids.items[index];
}

static uint64_t label_id_with(struct sm_region_thread *thread, const char *label, const char *const *arguments)
{
	struct sm_buf *key = &thread->key;

	sm_buf_truncate(key, 0);
	sm_buf_puts(key, label);
	for (; *arguments; arguments++) {
		sm_buf_putc(key, '\0');
		sm_buf_puts(key, *arguments);
	}
	return look_up(thread, sm_buf_text(key), key->size);
}

static inline uint64_t label_id(struct sm_region_thread *thread, const char *label)
{
	size_t size = strlen(label);

	if (size > SM_CACHED_LABEL_MAX)
		return look_up(thread, label, size);

	uint64_t *id = sm_label_cache_claim(&thread->cache, label, size);
	if (RARELY(!*id))
		*id = look_up(thread, label, size);
	return *id;
}

SM_FLAT void note_start(struct sm_region_thread *thread, struct sm_open_region *open)
{
	if (!thread->subtracts)
		read_values(thread);
	for (uint32_t i = 0; i < thread->counter_count; i++)
		((volatile uint64_t *)open->start)[i] = thread->now[i]; /* not worth a call of memcpy */
	if (thread->subtracts)
		skip_to_now(thread, thread->regions->call_cost[SM_AFTER_BEGIN]);
}

/* Never inlined, nor is end(), so that calibration runs the very code that callers do. */
__attribute__((noinline)) static struct sm_regions *begin(struct sm_regions *regions, const char *label,
							  const char *const *arguments)
{
	struct sm_region_thread *thread = pthread_getspecific(regions->key);

	if (RARELY(!is_recording(thread)) && !(thread = start_if_new(regions, thread)))
		return regions;
	if (RARELY(thread->subtracts))
		read_values(thread);
	label = label ? label : "";

	uint64_t id = arguments ? label_id_with(thread, label, arguments) : label_id(thread, label);
	uint32_t depth = atomic_load_explicit(&thread->depth, memory_order_relaxed);
	if (RARELY(depth == thread->stack.count))
		grow_stack(thread);
	if (RARELY(!is_recording(thread)))
		return regions;

	struct sm_open_region *open = &thread->stack.items[depth];
	open->label = id;
	atomic_store_explicit(&thread->depth, depth + 1, memory_order_relaxed);
	if (thread->only_time)
		open->start[0] = read_time(thread);
	else
		note_start(thread, open);
	return regions;
}

RARE static void flush_own(struct sm_region_thread *thread)
{
	int saved_errno = stop(thread);

	sm_region_write_out(thread);
	thread->written = 0;
	atomic_store_explicit(&thread->filled, 0, memory_order_relaxed);
	resume(thread, saved_errno);
}

RARE static void refuse_end(struct sm_region_thread *thread)
{
	int saved_errno = stop(thread);

	if (thread->counters.failed)
		give_up(thread,
			sm_thread_counters_check(&thread->counters) ?: sm_error_system(EIO, "cannot read a counter"));
	else if (thread->depth)
		give_up(thread, sm_error_new(SM_ERROR_LIMIT, "a counter passed 2^48, the most that the format holds"));
	else if (getpid() == thread->regions->opener) /* a child may end what its parent began */
		sm_region_complain(thread->regions->process, SM_TROUBLE_UNBALANCED,
				   sm_error_new(SM_ERROR_USAGE, "a thread ended more regions than it began"));
	resume(thread, saved_errno);
}

SM_FLAT void close_region(struct sm_region_thread *thread, uint32_t counter_count)
{
	uint32_t depth = atomic_load_explicit(&thread->depth, memory_order_relaxed);
	uint32_t filled = atomic_load_explicit(&thread->filled, memory_order_relaxed);
	bool valid = depth && !thread->counters.failed;

	for (uint32_t i = 0; valid && i < counter_count; i++) {
		const struct sm_open_region *open = &thread->stack.items[depth - 1];

		valid = thread->now[i] < SM_MM_INTEGER;
		thread->records[i][filled] =
			sm_mm_record_of(depth, open->label, thread->id, open->start[i], thread->now[i]);
	}
	if (RARELY(!valid)) {
		refuse_end(thread);
		return;
	}
	atomic_store_explicit(&thread->depth, depth - 1, memory_order_relaxed);
	atomic_store_explicit(&thread->filled, filled + 1, memory_order_release);
	if (RARELY(filled + 1 >= thread->flush_at))
		flush_own(thread);
}

__attribute__((noinline)) static void end(struct sm_regions *regions)
{
	struct sm_region_thread *thread = pthread_getspecific(regions->key);

	if (RARELY(!is_recording(thread)))
		return;
	if (thread->only_time) {
		read_time(thread);
		close_region(thread, 1);
		return;
	}
	read_values(thread);
	close_region(thread, thread->counter_count);
	if (thread->subtracts)
		skip_to_now(thread, regions->call_cost[SM_AFTER_END]);
}

struct sm_regions *sm_region_begin(struct sm_regions *regions, const char *label)
{
	return regions ? begin(regions, label, NULL) : NULL;
}

struct sm_regions *sm_region_begin_with(struct sm_regions *regions, const char *label, const char *const *arguments)
{
	return regions ? begin(regions, label, arguments) : NULL;
}

void sm_region_end(struct sm_regions *regions)
{
	if (regions)
		end(regions);
}

void sm_region_end_scope(struct sm_regions *const *regions)
{
	if (*regions)
		end(*regions);
}

void sm_region_end_all(struct sm_region_thread *thread)
{
	while (is_recording(thread) && thread->depth)
		end(thread->regions);
}

struct sm_error *sm_regions_flush(struct sm_regions *regions)
{
	if (!regions)
		return NULL;

	struct sm_region_thread *own = pthread_getspecific(regions->key);
	bool counts = is_recording(own);
	int saved_errno = errno;

	if (counts)
		read_values(own);
	sm_region_lock(regions->process);
	for (struct sm_region_thread *thread = regions->process->threads; thread; thread = thread->next)
		sm_region_write_out(thread);

	struct sm_error *error = SM_TAKE(regions->process->error);
	if (counts)
		resume(own, saved_errno);
	else
		sm_region_unlock(regions->process);
	if (counts && own->subtracts)
		skip_to_now(own, regions->call_cost[SM_AFTER_END]);
	return error;
}
