#include "pt/thread.h"

static uint64_t key_of(int32_t tid, int32_t cpu)
{
	return sm_key(tid > 0 ? 0 : (uint32_t)cpu, (uint32_t)tid);
}

struct sm_pt_thread *sm_pt_threads_find(const struct sm_pt_threads *threads, int32_t tid, int32_t cpu)
{
	return (struct sm_pt_thread *)(uintptr_t)sm_map_get(&threads->by_key, key_of(tid, cpu), 0);
}

struct sm_error *sm_pt_threads_get(struct sm_pt_threads *threads, int32_t tid, int32_t cpu, struct sm_pt_thread **out)
{
	*out = sm_pt_threads_find(threads, tid, cpu);
	if (*out)
		return NULL;

	SM_AUTO_FREE struct sm_pt_thread *thread = calloc(1, sizeof(*thread));
	SM_TRY_ALLOC(thread);
	thread->pid = -1;
	thread->tid = tid;
	SM_TRY(sm_map_put(&threads->by_key, key_of(tid, cpu), (uintptr_t)thread));
	*out = SM_TAKE(thread);
	return NULL;
}

void sm_pt_threads_clear(struct sm_pt_threads *threads)
{
	struct sm_map_entry entry;

	for (size_t position = 0; sm_map_next(&threads->by_key, &position, &entry);) {
		struct sm_pt_thread *thread = (struct sm_pt_thread *)(uintptr_t)entry.value;

		sm_pt_history_clear(&thread->history);
		free(thread);
	}
	sm_map_clear(&threads->by_key);
}
