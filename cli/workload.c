#include "workload.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "terminal.h"

#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL
#define LOOK_AGAIN_NS (50 * NS_PER_MS)	   /* for the end of processes that are not our children */
#define ECHO_NS 250000000ULL		   /* a signal this soon after another is not a second request */
#define SHORT_GRACE_NS (2 * NS_PER_SECOND) /* between Ctrl-C and SIGTERM */
#define LONG_GRACE_NS (10 * NS_PER_SECOND) /* between that and SIGKILL */

#define FIELD(name) offsetof(struct cli_target, name)

const struct cli_option cli_target_options[] = {
	{ "pid", 'p', CLI_LIST, FIELD(opts.pids), "PID,...", "running processes, with their new threads and children" },
	{ "tid", 't', CLI_LIST, FIELD(opts.tids), "TID,...", "running threads" },
	{ "all-cpus", 'a', CLI_FLAG, FIELD(opts.all_cpus), NULL, "the whole system" },
	{ "cpu", 'C', CLI_TEXT, FIELD(opts.cpus), "LIST", "all that runs on these CPUs, such as 0-3,8" },
	{ "cgroup", 'G', CLI_TEXT, FIELD(opts.cgroup), "NAME", "all that runs in this cgroup" },
	{ "no-inherit", 0, CLI_FLAG, FIELD(opts.no_inherit), NULL, "leave out new threads and children" },
	{ "delay", 'D', CLI_UNSIGNED, FIELD(delay_ms), "MS", "start measuring after this many milliseconds" },
	{ "duration", 0, CLI_DOUBLE, FIELD(duration), "SECONDS", "measure this long, then end the command" },
	{ 0 },
};

struct cli_workload {
	struct sm_target *target;
	const char *program;
	uint64_t delay_ns, duration_ns;
	int child; /* 0: there is none, or none any more */
	int gate;  /* a byte lets the child exec; it answers with an errno, or by closing */
	int signals, timer, either;
	bool took_over, started, enabled, done, ended_by_us;
	uint64_t started_at, enabled_at, told_at;
	int stop_signal; /* one that the command has not had itself, or 0 */
	struct cli_workload_result result;

	sigset_t old_mask;
	struct sigaction old_actions[3];
	struct rlimit old_files;
};

static const int changed_signals[] = { SIGPIPE, SIGXFSZ, SIGCHLD };

static void give_back_process(const struct cli_workload *workload)
{
	for (size_t i = 0; i < SM_COUNT(changed_signals); i++)
		sigaction(changed_signals[i], &workload->old_actions[i], NULL);
	setrlimit(RLIMIT_NOFILE, &workload->old_files);
	sigprocmask(SIG_SETMASK, &workload->old_mask, NULL);
}

static struct sm_error *take_over_process(struct cli_workload *workload)
{
	struct sigaction hangup;
	sigset_t watched;

	sigemptyset(&watched);
	sigaddset(&watched, SIGINT);
	sigaddset(&watched, SIGTERM);
	sigaddset(&watched, SIGCHLD);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN) /* nohup */
		sigaddset(&watched, SIGHUP);
	sigprocmask(SIG_BLOCK, &watched, &workload->old_mask);
	for (size_t i = 0; i < SM_COUNT(changed_signals); i++) {
		/* An ignored SIGCHLD would lose the command's status. */
		struct sigaction action = { .sa_handler = changed_signals[i] == SIGCHLD ? SIG_DFL : SIG_IGN };

		sigaction(changed_signals[i], &action, &workload->old_actions[i]);
	}
	getrlimit(RLIMIT_NOFILE, &workload->old_files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ workload->old_files.rlim_max, workload->old_files.rlim_max });
	workload->took_over = true;

	struct epoll_event readable = { .events = EPOLLIN };
	workload->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
	workload->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	workload->either = epoll_create1(EPOLL_CLOEXEC);
	if (workload->signals < 0 || workload->timer < 0 || workload->either < 0 ||
	    epoll_ctl(workload->either, EPOLL_CTL_ADD, workload->signals, &readable) ||
	    epoll_ctl(workload->either, EPOLL_CTL_ADD, workload->timer, &readable))
		return sm_error_system(errno, "cannot watch for signals");
	return NULL;
}

static _Noreturn void become_command(const struct cli_workload *workload, int gate, const char *const *argv,
				     enum cli_workload_output output)
{
	char go;

	if (output == CLI_OUTPUT_TO_STDERR) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
	} else if (output == CLI_OUTPUT_DISCARDED) {
		int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

		dup2(nothing, STDIN_FILENO);
		dup2(nothing, STDOUT_FILENO);
	}
	give_back_process(workload);
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
		execvp(argv[0], (char *const *)argv);

		int errnum = errno;
		(void)!write(gate, &errnum, sizeof(errnum));
	}
	_exit(127);
}

static struct sm_error *fork_command(struct cli_workload *workload, const char *const *argv,
				     enum cli_workload_output output)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return sm_error_system(errno, "cannot start %s", argv[0]);

	SM_AUTO_CLOSE int far_end = ends[1];
	workload->gate = ends[0];
	workload->program = argv[0];

	int child = fork();
	if (child < 0)
		return sm_error_system(errno, "cannot start %s", argv[0]);
	if (!child) {
		close(workload->gate);
		become_command(workload, far_end, argv, output);
	}
	workload->child = child;
	return NULL;
}

struct sm_error *cli_workload_new(const struct cli_target *target, const char *const *argv,
				  enum cli_workload_output output, struct cli_workload **out)
{
	if (target->duration < 0 || target->duration > 1e9)
		return sm_error_new(SM_ERROR_USAGE, "--duration takes from 0 to 1e9 seconds");

	SM_AUTO(cli_workload) *workload = malloc(sizeof(*workload));
	SM_TRY_ALLOC(workload);
	*workload = (struct cli_workload){ .delay_ns = target->delay_ms * NS_PER_MS,
					   .duration_ns = (uint64_t)(target->duration * NS_PER_SECOND),
					   .gate = -1,
					   .signals = -1,
					   .timer = -1,
					   .either = -1 };
	SM_TRY(take_over_process(workload));
	if (argv && argv[0])
		SM_TRY(fork_command(workload, argv, output));
	SM_TRY(sm_target_new(sm_kernel_host(), &target->opts, workload->child, &workload->target));
	if (workload->delay_ns)
		workload->target->enable_on_exec = false;
	*out = SM_TAKE(workload);
	return NULL;
}

const struct sm_target *cli_workload_target(const struct cli_workload *workload)
{
	return workload->target;
}

int cli_workload_fd(const struct cli_workload *workload)
{
	return workload->either;
}

static struct sm_error *start(struct cli_workload *workload)
{
	int errnum;

	workload->started = true;
	workload->started_at = sm_monotonic_ns();
	if (workload->target->enable_on_exec) {
		workload->enabled = true;
		workload->enabled_at = workload->started_at;
	}
	if (workload->child && write(workload->gate, "", 1) == 1 &&
	    TEMP_FAILURE_RETRY(read(workload->gate, &errnum, sizeof(errnum))) == sizeof(errnum))
		return sm_error_system(errnum, "cannot run %s", workload->program);
	return NULL;
}

static void reap(struct cli_workload *workload, int flags)
{
	struct cli_workload_result *result = &workload->result;
	int status;

	if (!workload->child || TEMP_FAILURE_RETRY(wait4(workload->child, &status, flags, &result->usage)) <= 0)
		return;
	workload->child = 0;
	if (workload->ended_by_us)
		return;
	result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	result->status = result->signal ? 128 + result->signal : WEXITSTATUS(status);
}

/* Returns whether this process was told to stop. */
static bool take_signals(struct cli_workload *workload)
{
	struct signalfd_siginfo info;
	bool told = false;

	while (read(workload->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		/* timeout(1) signals us and then our whole group, which is one request. */
		if (workload->result.interrupted && sm_monotonic_ns() - workload->told_at < ECHO_NS)
			continue;
		workload->told_at = sm_monotonic_ns();
		told = workload->result.interrupted = true;
		/* The terminal sends Ctrl-C to the command as well. */
		workload->stop_signal =
			info.ssi_code == SI_KERNEL && info.ssi_signo == SIGINT ? 0 : (int)info.ssi_signo;
	}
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

static bool has_ended(const struct cli_workload *workload)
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

static void wake_at(const struct cli_workload *workload, uint64_t time)
{
	struct itimerspec when = { .it_value = { (time_t)(time / NS_PER_SECOND), (long)(time % NS_PER_SECOND) } };

	timerfd_settime(workload->timer, TFD_TIMER_ABSTIME, &when, NULL);
}

static enum cli_wake look(struct cli_workload *workload)
{
	bool told_to_stop = take_signals(workload);
	uint64_t now = sm_monotonic_ns();
	uint64_t next = !workload->enabled	? workload->started_at + workload->delay_ns
			: workload->duration_ns ? workload->enabled_at + workload->duration_ns
						: UINT64_MAX;

	if (workload->done)
		return CLI_WAKE_DONE;
	if (told_to_stop || has_ended(workload) || (workload->enabled && now >= next)) {
		workload->done = true;
		workload->result.ended_by_itself = workload->program && !workload->child && !told_to_stop;
		workload->result.elapsed_ns = workload->enabled ? now - workload->enabled_at : 0;
		return CLI_WAKE_DONE;
	}
	if (now >= next) {
		workload->enabled = true;
		workload->enabled_at = now;
		return CLI_WAKE_ENABLE;
	}
	if (workload->target->kind == SM_TARGET_THREADS)
		next = SM_MIN(next, now + LOOK_AGAIN_NS);
	wake_at(workload, next == UINT64_MAX ? 0 : next);
	return CLI_WAKE_NOTHING;
}

/* Waits for a signal or the timer, but not past @deadline. */
static void doze(const struct cli_workload *workload, uint64_t deadline)
{
	struct pollfd either = { .fd = workload->either, .events = POLLIN };
	uint64_t now = sm_monotonic_ns(), left = deadline - SM_MIN(now, deadline);
	struct timespec timeout = { (time_t)(left / NS_PER_SECOND), (long)(left % NS_PER_SECOND) };

	ppoll(&either, 1, deadline == UINT64_MAX ? NULL : &timeout, NULL);
}

struct sm_error *cli_workload_wait(struct cli_workload *workload, int timeout_ms, enum cli_wake *wake)
{
	uint64_t deadline = timeout_ms < 0 ? UINT64_MAX : sm_monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS;

	if (!workload->enabled && !workload->target->enable_on_exec && !workload->delay_ns) {
		workload->enabled = true;
		workload->enabled_at = sm_monotonic_ns();
		*wake = CLI_WAKE_ENABLE;
	} else {
		if (!workload->started)
			SM_TRY(start(workload));
		while ((*wake = look(workload)) == CLI_WAKE_NOTHING && sm_monotonic_ns() < deadline)
			doze(workload, deadline);
	}
	if (*wake == CLI_WAKE_ENABLE) /* for callers that poll: the next call has work to do */
		wake_at(workload, 1);
	return NULL;
}

/* Sends @signal, unless it is 0, and waits. False if the user has no more patience. */
static bool ask_to_end(struct cli_workload *workload, int signal, uint64_t grace_ns)
{
	uint64_t deadline = sm_monotonic_ns() + grace_ns;

	if (workload->child && signal)
		kill(workload->child, signal);
	while (workload->child && sm_monotonic_ns() < deadline) {
		doze(workload, deadline);
		if (take_signals(workload))
			return false;
	}
	return true;
}

static void end_command(struct cli_workload *workload)
{
	reap(workload, WNOHANG);
	if (!workload->child)
		return;

	int first = workload->stop_signal;
	workload->ended_by_us = !workload->result.interrupted;
	wake_at(workload, 0);
	if (workload->started &&
	    (workload->ended_by_us || first == SIGTERM || ask_to_end(workload, first, SHORT_GRACE_NS)))
		ask_to_end(workload, SIGTERM, LONG_GRACE_NS);
	if (!workload->child)
		return;
	if (workload->started)
		cli_say("warning", "%s did not end when it was told to, so it was killed", workload->program);
	kill(workload->child, SIGKILL);
	reap(workload, 0);
}

void cli_workload_finish(struct cli_workload *workload, struct cli_workload_result *result)
{
	end_command(workload);
	take_signals(workload);
	*result = workload->result;
}

void cli_workload_free(struct cli_workload *workload)
{
	if (!workload)
		return;
	end_command(workload);
	if (workload->took_over) {
		take_signals(workload);
		give_back_process(workload);
	}
	sm_close_at(&workload->gate);
	sm_close_at(&workload->signals);
	sm_close_at(&workload->timer);
	sm_close_at(&workload->either);
	sm_target_free(workload->target);
	free(workload);
}
