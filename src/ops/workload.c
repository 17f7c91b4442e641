#include "ops/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL
#define LOOK_AGAIN_NS (50 * NS_PER_MS)	   /* for the end of processes that no descriptor tells of */
#define SHORT_GRACE_NS (2 * NS_PER_SECOND) /* between Ctrl-C and SIGTERM */
#define LONG_GRACE_NS (10 * NS_PER_SECOND) /* between that and SIGKILL */

struct sm_workload {
	struct sm_supervisor *supervisor;
	struct sm_target *target;
	const char *program;
	uint64_t delay_ns, duration_ns;
	int child; /* 0: there is none, or none any more */
	int gate;  /* a byte lets the child exec; it answers with an errno, or by closing */
	int pidfd, timer, either;
	bool must_poll; /* for the end of the target */
	bool started, enabled, done, ended_by_us;
	uint64_t started_at;
	int stop_signal; /* one that the command has not had itself, or 0 */
	struct sm_workload_result result;
};

static struct sm_error *watch(struct sm_workload *workload)
{
	struct epoll_event readable = { .events = EPOLLIN };
	int news = workload->supervisor->fd;

	if (news < 0 && workload->child)
		news = workload->pidfd = (int)syscall(SYS_pidfd_open, workload->child, 0);
	workload->must_poll = news < 0 || workload->target->kind == SM_TARGET_THREADS;
	workload->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	workload->either = epoll_create1(EPOLL_CLOEXEC);
	if (workload->timer < 0 || workload->either < 0 ||
	    (news >= 0 && epoll_ctl(workload->either, EPOLL_CTL_ADD, news, &readable)) ||
	    epoll_ctl(workload->either, EPOLL_CTL_ADD, workload->timer, &readable))
		return sm_error_system(errno, "cannot watch for signals");
	return NULL;
}

static _Noreturn void become_command(const struct sm_workload *workload, int gate, const struct sm_workload_opts *opts)
{
	char go;

	if (opts->output == SM_OUTPUT_TO_STDERR) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
	} else if (opts->output == SM_OUTPUT_DISCARDED) {
		int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

		dup2(nothing, STDIN_FILENO);
		dup2(nothing, STDOUT_FILENO);
	}
	workload->supervisor->before_exec(workload->supervisor);
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
		execvpe(opts->argv[0], (char *const *)opts->argv,
			opts->environment ? (char *const *)opts->environment : environ);

		int errnum = errno;
		(void)!write(gate, &errnum, sizeof(errnum));
	}
	_exit(127);
}

static struct sm_error *fork_command(struct sm_workload *workload, const struct sm_workload_opts *opts)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return sm_error_system(errno, "cannot start %s", opts->argv[0]);

	SM_AUTO_CLOSE int far_end = ends[1];
	workload->gate = ends[0];
	workload->program = opts->argv[0];

	int child = fork();
	if (child < 0)
		return sm_error_system(errno, "cannot start %s", opts->argv[0]);
	if (!child) {
		close(workload->gate);
		become_command(workload, far_end, opts);
	}
	workload->child = child;
	return NULL;
}

struct sm_error *sm_workload_new(const struct sm_workload_opts *opts, struct sm_supervisor *supervisor,
				 struct sm_workload **out)
{
	if (!(opts->duration >= 0 && opts->duration <= 1e9))
		return sm_error_new(SM_ERROR_USAGE, "--duration takes from 0 to 1e9 seconds");

	SM_AUTO(sm_workload) *workload = malloc(sizeof(*workload));
	SM_TRY_ALLOC(workload);
	*workload = (struct sm_workload){ .supervisor = supervisor,
					  .delay_ns = opts->delay_ms * NS_PER_MS,
					  .duration_ns = (uint64_t)(opts->duration * NS_PER_SECOND),
					  .gate = -1,
					  .pidfd = -1,
					  .timer = -1,
					  .either = -1 };
	if (opts->argv && opts->argv[0])
		SM_TRY(fork_command(workload, opts));
	SM_TRY(sm_target_new(sm_kernel_host(), &opts->target, workload->child, &workload->target));
	SM_TRY(watch(workload));
	if (workload->delay_ns)
		workload->target->enable_on_exec = false;
	*out = SM_TAKE(workload);
	return NULL;
}

const struct sm_target *sm_workload_target(const struct sm_workload *workload)
{
	return workload->target;
}

const struct sm_workload_result *sm_workload_result(const struct sm_workload *workload)
{
	return &workload->result;
}

int sm_workload_fd(const struct sm_workload *workload)
{
	return workload->either;
}

static struct sm_error *start(struct sm_workload *workload)
{
	int errnum;

	workload->started = true;
	workload->started_at = sm_monotonic_ns();
	if (workload->target->enable_on_exec) {
		workload->enabled = true;
		workload->result.enabled_at = workload->started_at;
	}
	if (workload->child && send(workload->gate, "", 1, MSG_NOSIGNAL) == 1 &&
	    TEMP_FAILURE_RETRY(read(workload->gate, &errnum, sizeof(errnum))) == sizeof(errnum))
		return sm_error_system(errnum, "cannot run %s", workload->program);
	return NULL;
}

static void reap(struct sm_workload *workload, int flags)
{
	struct sm_workload_result *result = &workload->result;
	int status = 0;
	long reaped = workload->child ? TEMP_FAILURE_RETRY(wait4(workload->child, &status, flags, &result->usage)) : 0;

	if (!reaped)
		return;
	workload->child = 0;
	if (workload->ended_by_us)
		return;
	result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	result->status = reaped < 0 ? -1 : result->signal ? 128 + result->signal : WEXITSTATUS(status);
}

/* Returns whether there is a new request to stop. */
static bool take_news(struct sm_workload *workload)
{
	bool told = workload->supervisor->wants_stop(workload->supervisor, &workload->stop_signal);

	workload->result.interrupted |= told;
	reap(workload, WNOHANG);
	return told;
}

/* A process lives while any thread does, even if its first one is a zombie. */
static bool is_alive(const struct sm_target *target, const struct sm_thread_id *thread)
{
	SM_SCOPED(sm_buf) status = { 0 };

	if (!sm_kernel_text(sm_kernel_host(), &status, "/proc/%d/status",
			    target->whole_processes ? thread->shown_pid : thread->shown_tid))
		return false;
	return !strstr(sm_buf_text(&status), "\nState:\tZ") ||
	       (target->whole_processes && !strstr(sm_buf_text(&status), "\nThreads:\t1\n"));
}

static bool has_ended(const struct sm_workload *workload)
{
	const struct sm_target *target = workload->target;

	if (workload->program && !workload->child)
		return true;
	if (target->kind != SM_TARGET_THREADS)
		return false;
	sm_vec_each (thread, &target->threads)
		if (is_alive(target, thread))
			return false;
	return true;
}

static void wake_at(const struct sm_workload *workload, uint64_t time)
{
	struct itimerspec when = { .it_value = { (time_t)(time / NS_PER_SECOND), (long)(time % NS_PER_SECOND) } };

	timerfd_settime(workload->timer, TFD_TIMER_ABSTIME, &when, NULL);
}

static enum sm_wake look(struct sm_workload *workload)
{
	bool told_to_stop = take_news(workload);
	uint64_t now = sm_monotonic_ns();
	uint64_t next = !workload->enabled	? workload->started_at + workload->delay_ns
			: workload->duration_ns ? workload->result.enabled_at + workload->duration_ns
						: UINT64_MAX;

	if (workload->done)
		return SM_WAKE_DONE;
	if (told_to_stop || has_ended(workload) || (workload->enabled && now >= next)) {
		workload->done = true;
		workload->result.ended_by_itself = workload->program && !workload->child && !told_to_stop;
		workload->result.elapsed_ns = workload->enabled ? now - workload->result.enabled_at : 0;
		return SM_WAKE_DONE;
	}
	if (now >= next) {
		workload->enabled = true;
		workload->result.enabled_at = now;
		return SM_WAKE_ENABLE;
	}
	if (workload->must_poll)
		next = SM_MIN(next, now + LOOK_AGAIN_NS);
	wake_at(workload, next == UINT64_MAX ? 0 : next);
	return SM_WAKE_NOTHING;
}

/* Waits for news or the timer, but not past @deadline. */
static void doze(const struct sm_workload *workload, uint64_t deadline)
{
	struct pollfd either = { .fd = workload->either, .events = POLLIN };
	uint64_t now = sm_monotonic_ns(), left = deadline - SM_MIN(now, deadline);
	struct timespec timeout = { (time_t)(left / NS_PER_SECOND), (long)(left % NS_PER_SECOND) };

	ppoll(&either, 1, deadline == UINT64_MAX ? NULL : &timeout, NULL);
}

struct sm_error *sm_workload_wait(struct sm_workload *workload, int timeout_ms, enum sm_wake *wake)
{
	uint64_t deadline = timeout_ms < 0 ? UINT64_MAX : sm_monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS;

	if (!workload->enabled && !workload->target->enable_on_exec && !workload->delay_ns) {
		workload->enabled = true;
		workload->result.enabled_at = sm_monotonic_ns();
		*wake = SM_WAKE_ENABLE;
	} else {
		if (!workload->started)
			SM_TRY(start(workload));
		while ((*wake = look(workload)) == SM_WAKE_NOTHING && sm_monotonic_ns() < deadline)
			doze(workload, deadline);
	}
	if (*wake == SM_WAKE_ENABLE) /* for callers that poll: the next call has work to do */
		wake_at(workload, 1);
	return NULL;
}

/* Sends @signal, unless it is 0, and waits. False after another request to stop. */
static bool ask_to_end(struct sm_workload *workload, int signal, uint64_t grace_ns)
{
	uint64_t deadline = sm_monotonic_ns() + grace_ns;

	if (workload->child && signal)
		kill(workload->child, signal);
	while (workload->child && sm_monotonic_ns() < deadline) {
		doze(workload, sm_monotonic_ns() + LOOK_AGAIN_NS);
		if (take_news(workload))
			return false;
	}
	return true;
}

/* Returns whether it had to be killed. */
static bool end_command(struct sm_workload *workload)
{
	reap(workload, WNOHANG);
	if (!workload->child)
		return false;

	int first = workload->stop_signal;
	workload->ended_by_us = !workload->result.interrupted;
	wake_at(workload, 0);
	if (workload->started &&
	    (workload->ended_by_us || first == SIGTERM || ask_to_end(workload, first, SHORT_GRACE_NS)))
		ask_to_end(workload, SIGTERM, LONG_GRACE_NS);
	if (!workload->child)
		return false;
	kill(workload->child, SIGKILL);
	reap(workload, 0);
	return workload->started;
}

struct sm_error *sm_workload_finish(struct sm_workload *workload, struct sm_workload_result *result,
				    struct sm_warnings *warnings)
{
	bool was_killed = end_command(workload);

	take_news(workload);
	*result = workload->result;
	return was_killed ? sm_warn(warnings, "%s did not end when it was told to, so it was killed", workload->program)
			  : NULL;
}

void sm_workload_free(struct sm_workload *workload)
{
	if (!workload)
		return;
	end_command(workload);
	sm_close_at(&workload->gate);
	sm_close_at(&workload->pidfd);
	sm_close_at(&workload->timer);
	sm_close_at(&workload->either);
	sm_target_free(workload->target);
	free(workload);
}
