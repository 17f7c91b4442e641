#include "stream/wait_paths.h"

enum { TELLING_CALLERS = 8 }; /* how far from the system call a function still says what it is for */

/* A cause, and parts of the names that mean it. The first rule that any frame fits wins. */
struct rule {
	enum sm_wait_cause cause;
	const char *parts;
};

static const struct rule in_kernel[] = {
	{ SM_WAIT_FUTEX, "futex" },
	{ SM_WAIT_SLEEP, "nanosleep timerfd_read" },
	{ SM_WAIT_POLL, "ep_poll epoll_ do_select do_sys_poll poll_schedule_timeout io_uring_enter" },
	{ SM_WAIT_PIPE, "pipe_read pipe_write pipe_wait fifo_open" },
	{ SM_WAIT_CHILD, "do_wait sys_wait vfork kernel_clone do_fork" },
	{ SM_WAIT_TERMINAL, "tty_" },
	{ SM_WAIT_CONDITION, "eventfd_read worker_thread smpboot_thread_fn" },
	{ SM_WAIT_SIGNAL, "sigsuspend sigtimedwait sys_pause do_signal_stop signalfd_" },
	{ SM_WAIT_DISK,
	  "io_schedule fsync jbd2 ext4_ xfs_ btrfs_ f2fs_ nfs_ fuse_ blk_ folio_wait wait_on_page filemap_ "
	  "balance_dirty sys_sync swap_ io_getevents" },
	{ SM_WAIT_NETWORK, "sock_ sk_wait inet_ unix_stream unix_dgram skb_wait sys_accept sys_connect" },
	{ SM_WAIT_LOCK, "flock fcntl_setlk semtimedop rwsem_down mutex_lock" },
	{ 0 },
};

/* Where the kernel's frames are missing. */
static const struct rule in_library[] = {
	{ SM_WAIT_FUTEX, "futex pthread_ sem_wait sem_timedwait sem_clockwait lll_lock" },
	{ SM_WAIT_SLEEP, "nanosleep usleep" },
	{ SM_WAIT_POLL, "poll select" },
	{ SM_WAIT_DISK, "fsync fdatasync msync pread pwrite" },
	{ SM_WAIT_NETWORK, "recv send accept connect" },
	{ SM_WAIT_CHILD, "wait4 waitpid waitid vfork" },
	{ SM_WAIT_SIGNAL, "sigsuspend sigwait sigtimedwait pause" },
	{ 0 },
};

/* Runtimes build their locks from condition variables and semaphores, and the other way round. */
static const struct rule on_futex[] = {
	{ SM_WAIT_CHILD, "pthread_join clockjoin timedjoin thread::join" },
	{ SM_WAIT_LOCK, "take_gil ObjectMonitor::enter ObjectMonitor::EnterI LWLock runtime.lock" },
	{ SM_WAIT_LOCK, "mutex_lock mutex_cond_lock mutex_timedlock mutex_clocklock lll_lock rwlock lock_contended "
			"lock_slow LockSlow" },
	{ SM_WAIT_CONDITION, "cond_ condvar Condvar condition_variable sem_ sema Sema barrier park Park notesleep "
			     "notetsleep futex_unsigned" },
	{ 0 },
};

static bool has_part(const char *name, const char *parts)
{
	for (size_t length; *parts; parts += length + (parts[length] == ' ')) {
		length = strcspn(parts, " ");
		if (memmem(name, strlen(name), parts, length))
			return true;
	}
	return false;
}

static enum sm_wait_cause apply(const struct rule *rules, const struct sm_profile *profile, const sm_frame_id *frames,
				size_t count)
{
	for (const struct rule *rule = rules; rule->parts; rule++)
		for (size_t i = 0; i < count; i++)
			if (has_part(sm_profile_string(profile, sm_profile_frame(profile, frames[i])->name),
				     rule->parts))
				return rule->cause;
	return SM_WAIT_OTHER;
}

/* @frames are innermost first, and the first @kernel of them the kernel's. */
static enum sm_wait_cause refine(enum sm_wait_cause cause, const struct sm_profile *profile, const sm_frame_id *frames,
				 size_t kernel, size_t count)
{
	size_t wrapper = kernel;

	/* Functions that were inlined into the C library's wrapper belong to it. */
	while (wrapper + 1 < count && sm_profile_frame(profile, frames[wrapper])->flags & SM_FRAME_INLINED)
		wrapper++;
	cause = cause ?: apply(in_kernel, profile, frames, kernel);
	for (size_t i = kernel; !cause && i < SM_MIN(count, wrapper + 3); i++) {
		const char *module = sm_profile_string(profile, sm_profile_frame(profile, frames[i])->module);

		if (strstr(module, "/libc.") || strstr(module, "/libc-") || strstr(module, "/libpthread") ||
		    strstr(module, "/ld-musl"))
			cause = apply(in_library, profile, frames + i, 1);
	}
	if (cause != SM_WAIT_FUTEX)
		return cause;
	return apply(on_futex, profile, frames + kernel, SM_MIN(count, wrapper + TELLING_CALLERS) - kernel)
		       ?: SM_WAIT_LOCK;
}

static struct sm_error *add_named(struct sm_profile *profile, const char *name, uint64_t flags, sm_node_id *node)
{
	sm_frame_id frame;

	SM_TRY(sm_profile_add_named_frame(profile, name, flags, &frame));
	return sm_tree_child(profile->tree, *node, frame, node);
}

static struct sm_error *make_path(struct sm_wait_paths *paths, struct sm_profile *profile, enum sm_wait_cause cause,
				  sm_node_id *node)
{
	size_t kernel = 0;

	paths->frames.count = 0;
	for (sm_node_id at = *node; at; at = sm_tree_parent(profile->tree, at)) {
		sm_frame_id id = sm_tree_frame(profile->tree, at);
		uint64_t flags = sm_profile_frame(profile, id)->flags;

		if (flags & SM_FRAME_THREAD)
			break;
		if (flags & SM_FRAME_KERNEL && kernel == paths->frames.count) {
			kernel++;
			*node = sm_tree_parent(profile->tree, at);
		}
		SM_TRY(sm_vec_push(&paths->frames, id));
	}
	if (!paths->frames.count)
		SM_TRY(add_named(profile, SM_UNKNOWN_STACK_NAME, SM_FRAME_WAIT, node));
	else
		cause = refine(cause, profile, paths->frames.items, kernel, paths->frames.count);
	SM_TRY(add_named(profile, sm_wait_frame_name(cause), SM_FRAME_WAIT, node));
	while (kernel--)
		SM_TRY(sm_tree_child(profile->tree, *node, paths->frames.items[kernel], node));
	return NULL;
}

struct sm_error *sm_wait_path(struct sm_wait_paths *paths, struct sm_stream *stream, enum sm_wait_cause cause,
			      sm_node_id *node)
{
	uint64_t key = sm_key(*node, cause), known = sm_map_get(&paths->known, key, 0);

	if (known) {
		*node = (sm_node_id)known;
		return NULL;
	}

	SM_LOCK(&stream->lock);
	SM_TRY(make_path(paths, stream->opts.profile, cause < SM_WAIT_CAUSE_COUNT ? cause : SM_WAIT_OTHER, node));
	return sm_map_put(&paths->known, key, *node);
}

void sm_wait_paths_clear(struct sm_wait_paths *paths)
{
	sm_map_clear(&paths->known);
	sm_vec_clear(&paths->frames);
}
