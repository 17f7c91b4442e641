#include "record/blocked.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/uio.h>

#include "base/proc.h"
#include "record/stack_copy.h"
#include "record/syscalls.h"

enum { LARGEST_COPY = 60 << 10, MANY_ENDED = 1024 };

/* The stack pointer and the program counter, as asm/perf_regs.h numbers them. /proc gives no other register. */
#ifdef __aarch64__
#define SP_AND_PC (3ULL << 31)
#else
#define SP_AND_PC (3ULL << 7)
#endif

struct sm_watched {
	int32_t pid, tid, cpu;
	int shown;	     /* 0 until it is needed */
	uint64_t changed_at; /* by the latest switch record */
	uint64_t entered_at; /* a CPU */
	uint64_t stack_at;   /* when its stack was last copied */
	uint64_t stack_top;  /* if known */
	bool is_blocked, is_queued, is_refused, has_ended;
};

static struct sm_watched *find(const struct sm_blocked *blocked, int32_t tid)
{
	uint64_t place = sm_map_get(&blocked->places, (uint32_t)tid, 0);

	return place ? &blocked->threads.items[place - 1] : NULL;
}

static struct sm_error *find_or_add(struct sm_blocked *blocked, const struct sm_perf_stamp *stamp,
				    struct sm_watched **out)
{
	if ((*out = find(blocked, stamp->tid)))
		return NULL;
	SM_TRY(sm_vec_push(&blocked->threads, (struct sm_watched){ stamp->pid, stamp->tid }));
	*out = &sm_vec_last(&blocked->threads);
	return sm_map_put(&blocked->places, (uint32_t)stamp->tid, blocked->threads.count);
}

struct sm_error *sm_blocked_note_switch(struct sm_blocked *blocked, const struct sm_perf_stamp *stamp,
					enum sm_waiting kind)
{
	struct sm_watched *thread;

	blocked->departures += !!kind;
	if (stamp->tid <= 0)
		return NULL;
	SM_TRY(find_or_add(blocked, stamp, &thread));
	if (!kind)
		thread->entered_at = SM_MAX(thread->entered_at, stamp->time);
	if (stamp->time < thread->changed_at)
		return NULL;
	if (thread->pid != stamp->pid) /* another has its id now */
		*thread = (struct sm_watched){ stamp->pid, stamp->tid, .is_queued = thread->is_queued };
	thread->changed_at = stamp->time;
	thread->cpu = stamp->cpu;
	thread->is_blocked = kind == SM_BLOCKED;
	if (!thread->is_blocked)
		return NULL;
	blocked->last_blocking = SM_MAX(blocked->last_blocking, stamp->time);
	if (thread->is_queued || thread->is_refused)
		return NULL;
	thread->is_queued = true;
	return sm_vec_push(&blocked->queue, stamp->tid);
}

struct sm_error *sm_blocked_note_exit(struct sm_blocked *blocked, int32_t tid)
{
	struct sm_watched *thread = find(blocked, tid);
	size_t kept = 0;

	if (!thread)
		return NULL;
	thread->has_ended = true;
	if (++blocked->ended < SM_MAX(MANY_ENDED, blocked->threads.count / 2))
		return NULL;
	blocked->ended = 0;
	sm_map_clear(&blocked->places);
	sm_vec_each (each, &blocked->threads) {
		if (each->has_ended)
			continue;
		blocked->threads.items[kept++] = *each;
		SM_TRY(sm_map_put(&blocked->places, (uint32_t)each->tid, kept));
	}
	blocked->threads.count = kept;
	return NULL;
}

struct sm_error *sm_blocked_note_stack(struct sm_blocked *blocked, const struct sm_perf_stamp *stamp)
{
	struct sm_watched *thread;

	SM_TRY(find_or_add(blocked, stamp, &thread));
	thread->stack_at = SM_MAX(thread->stack_at, stamp->time);
	return NULL;
}

bool sm_blocked_is_thread_of(const struct sm_blocked *blocked, int32_t tid, int32_t pid)
{
	const struct sm_watched *thread = find(blocked, tid);

	/* One that was only just made may not have run yet. */
	return thread ? thread->pid == pid : tid > 0 && !tgkill(pid, tid, 0);
}

struct perf_event_attr sm_blocked_attr(const struct sm_record_plan *plan)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY,
					 .sample_type = SM_RECORD_STAMP | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD |
							PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
							PERF_SAMPLE_STACK_USER,
					 .sample_id_all = plan->tracking.sample_id_all,
					 .sample_regs_user = SP_AND_PC,
					 .sample_stack_user = LARGEST_COPY };
}

/* Into `stack`, up to the first page that is not mapped or the end of the thread's stack. */
static void copy_stack(struct sm_blocked *blocked, struct sm_watched *thread, uint64_t sp)
{
	size_t size = SM_MIN(thread->stack_top > sp ? thread->stack_top - sp : LARGEST_COPY, LARGEST_COPY) & ~(size_t)7;

	sm_buf_truncate(&blocked->stack, 0);
	sm_buf_repeat(&blocked->stack, 0, size);

	struct iovec ours = { blocked->stack.data, blocked->stack.size }, theirs = { (void *)(uintptr_t)sp, size };
	ssize_t got = process_vm_readv(thread->tid, &ours, 1, &theirs, 1, 0);
	size_t used = sm_stack_copy_below_descriptor(blocked->stack.data, (size_t)SM_MAX(got, 0), sp, thread->tid);
	if (got > 0 && used < size)
		thread->stack_top = sp + used;
	sm_buf_truncate(&blocked->stack, used & ~(size_t)7);
}

static enum sm_wait_cause cause_of(const struct sm_blocked *blocked, const struct sm_watched *thread,
				   const struct sm_syscall *call)
{
	enum sm_wait_cause cause = sm_syscall_cause(call, thread->shown);
	int joined = cause == SM_WAIT_FUTEX ? sm_syscall_joined_thread(call->arguments[1], call->arguments[2]) : 0;

	return joined && sm_blocked_is_thread_of(blocked, joined, thread->pid) ? SM_WAIT_CHILD : cause;
}

static void put_sample(const struct sm_blocked *blocked, const struct sm_stack_look *look, struct sm_perf_sample sample,
		       uint64_t sp, struct sm_buf *out)
{
	size_t start = sm_perf_begin_record(out, PERF_RECORD_SAMPLE, sample.misc);

	sm_perf_put_sample_head(out, sm_blocked_attr(look->plan).sample_type, &sample, look->id);
	sm_put64(out, 0); /* the kernel's call chain */
	sm_put64(out, sample.regs_abi);
	sm_put64(out, sp);
	sm_put64(out, sample.ip);
	sm_put64(out, blocked->stack.size);
	sm_buf_add(out, blocked->stack.data, blocked->stack.size);
	if (blocked->stack.size)
		sm_put64(out, blocked->stack.size);
	sm_perf_end_record(out, start);
}

static void close_file(struct sm_syscall_file *file)
{
	if (file->tid)
		close(file->fd);
	file->tid = 0;
}

static struct sm_syscall_file *open_file(struct sm_blocked *blocked, struct sm_watched *thread)
{
	struct sm_syscall_file *file = &blocked->files[thread->tid % SM_KEPT_SYSCALL_FILES];
	char path[48];

	if (file->tid == thread->tid)
		return file;
	close_file(file);
	thread->shown = thread->shown ?: sm_proc_id(thread->tid);
	snprintf(path, sizeof(path), "/proc/%d/task/%d/syscall", thread->shown, thread->shown);
	file->fd = open(path, O_RDONLY | O_CLOEXEC);
	file->tid = file->fd < 0 ? 0 : thread->tid;
	return file->tid ? file : NULL;
}

/* 0, or -EAGAIN if the thread is not blocked, or another negative errno. */
static int read_call(struct sm_syscall_file *file, struct sm_syscall *call)
{
	char text[256];
	ssize_t got = pread(file->fd, text, sizeof(text) - 1, 0);
	int failure = got < 0 ? -errno : 0;

	if (failure) {
		close_file(file);
		return failure;
	}
	text[got] = '\0';
	return sm_syscall_parse(text, call) ? 0 : -EAGAIN;
}

/*
 * A copy is true if one wait lasted all through it. For waits too short for that, it is taken to be true if the thread
 * is blocked at the same place before and after.
 */
static void look_at(struct sm_blocked *blocked, const struct sm_stack_look *look, struct sm_watched *thread,
		    struct sm_buf *records)
{
	struct sm_syscall_file *file = open_file(blocked, thread);
	struct sm_syscall call, again;
	int result = file ? 0 : -errno;
	uint64_t start = sm_plan_now(look->plan);

	result = file ? read_call(file, &call) : result;
	thread->is_refused = result == -EACCES || result == -EPERM;
	blocked->refused += thread->is_refused;
	if (!file || result)
		return;

	uint64_t seen = sm_plan_now(look->plan);
	copy_stack(blocked, thread, call.sp);

	uint64_t copied = sm_plan_now(look->plan);
	bool is_still_there = !read_call(file, &again) && again.sp == call.sp && again.pc == call.pc;
	/* A 32-bit process has its stack at the top of its addresses, and other numbers for its calls. */
	bool is_narrow = call.sp <= UINT32_MAX && call.pc <= UINT32_MAX && call.pc >> 28 == 0xf;
	enum sm_wait_cause cause = is_narrow ? SM_WAIT_OTHER : cause_of(blocked, thread, &call);
	thread->stack_at = start;
	put_sample(
		blocked, look,
		(struct sm_perf_sample){ .misc = (uint16_t)(PERF_RECORD_MISC_USER | cause << SM_MISC_WAIT_CAUSE_SHIFT),
					 .stamp = { thread->pid, thread->tid, thread->cpu, start },
					 .ip = call.pc,
					 .period = (is_still_there ? seen : copied) - start,
					 .regs_abi = is_narrow ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64 },
		call.sp, records);
}

struct sm_error *sm_blocked_look(struct sm_blocked *blocked, struct sm_stack_look *look, struct sm_buf *records)
{
	while (blocked->next < blocked->queue.count && look->most) {
		struct sm_watched *thread = find(blocked, blocked->queue.items[blocked->next++]);

		if (!thread)
			continue;
		thread->is_queued = false;
		if (!thread->is_blocked || thread->stack_at > thread->entered_at)
			continue;
		look->most--;
		look_at(blocked, look, thread, records);
		if (thread->stack_at)
			SM_TRY(sm_map_put(look->sampled_pids, (uint32_t)thread->pid, 1));
		if (sm_plan_now(look->plan) > look->deadline)
			break;
	}
	if (blocked->next > blocked->queue.count / 2) {
		blocked->queue.count -= blocked->next;
		memmove(blocked->queue.items, blocked->queue.items + blocked->next,
			blocked->queue.count * sizeof(*blocked->queue.items));
		blocked->next = 0;
	}
	return sm_buf_check(&blocked->stack) ?: sm_buf_check(records);
}

void sm_blocked_clear(struct sm_blocked *blocked)
{
	sm_vec_clear(&blocked->threads);
	sm_map_clear(&blocked->places);
	sm_vec_clear(&blocked->queue);
	for (size_t i = 0; i < SM_KEPT_SYSCALL_FILES; i++)
		close_file(&blocked->files[i]);
	sm_buf_clear(&blocked->stack);
}
