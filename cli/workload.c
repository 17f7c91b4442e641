#include "workload.h"

#include <errno.h>
#include <sys/signalfd.h>

#define ECHO_NS 250000000ULL /* a signal this soon after another is not a second request */

#define FIELD(name) offsetof(struct sm_workload_opts, name)

const struct cli_option cli_target_options[] = {
	{ "pid", 'p', CLI_LIST, FIELD(target.pids), "PID,...",
	  "running processes, by id or by name, with their threads and children" },
	{ "tid", 't', CLI_LIST, FIELD(target.tids), "TID,...", "running threads" },
	{ "all-cpus", 'a', CLI_FLAG, FIELD(target.all_cpus), NULL, "the whole system" },
	{ "cpu", 'C', CLI_TEXT, FIELD(target.cpus), "LIST", "all that runs on these CPUs, such as 0-3,8" },
	{ "cgroup", 'G', CLI_TEXT, FIELD(target.cgroup), "NAME", "all that runs in this cgroup" },
	{ "no-inherit", 0, CLI_FLAG, FIELD(target.no_inherit), NULL, "leave out children, and new threads" },
	{ "delay", 'D', CLI_UNSIGNED, FIELD(delay_ms), "MS", "start measuring after this many milliseconds" },
	{ "duration", 0, CLI_DOUBLE, FIELD(duration), "SECONDS", "measure this long, then end the command" },
	{ 0 },
};

static const int changed_signals[] = { SIGPIPE, SIGXFSZ, SIGCHLD };

static void give_back(const struct sm_supervisor *supervisor)
{
	const struct cli_signals *signals = (const struct cli_signals *)supervisor;

	for (size_t i = 0; i < SM_COUNT(changed_signals); i++)
		sigaction(changed_signals[i], &signals->old_actions[i], NULL);
	setrlimit(RLIMIT_NOFILE, &signals->old_files);
	sigprocmask(SIG_SETMASK, &signals->old_mask, NULL);
}

static bool wants_stop(struct sm_supervisor *supervisor, int *signal)
{
	struct cli_signals *signals = (struct cli_signals *)supervisor;
	struct signalfd_siginfo info;
	bool told = false;

	while (read(supervisor->fd, &info, sizeof(info)) == sizeof(info)) {
		/* timeout(1) signals us and then our whole group, which is one request. */
		if (info.ssi_signo == SIGCHLD || (signals->told_at && sm_monotonic_ns() - signals->told_at < ECHO_NS))
			continue;
		signals->told_at = sm_monotonic_ns();
		told = true;
		/* The terminal sends Ctrl-C to the command as well. */
		*signal = info.ssi_code == SI_KERNEL && info.ssi_signo == SIGINT ? 0 : (int)info.ssi_signo;
	}
	return told;
}

struct sm_error *cli_signals_take(struct cli_signals *signals)
{
	struct sigaction hangup;
	sigset_t watched;

	sigemptyset(&watched);
	sigaddset(&watched, SIGINT);
	sigaddset(&watched, SIGTERM);
	sigaddset(&watched, SIGCHLD);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN) /* nohup */
		sigaddset(&watched, SIGHUP);
	sigprocmask(SIG_BLOCK, &watched, &signals->old_mask);
	for (size_t i = 0; i < SM_COUNT(changed_signals); i++) {
		/* An ignored SIGCHLD would lose the command's status. */
		struct sigaction action = { .sa_handler = changed_signals[i] == SIGCHLD ? SIG_DFL : SIG_IGN };

		sigaction(changed_signals[i], &action, &signals->old_actions[i]);
	}
	getrlimit(RLIMIT_NOFILE, &signals->old_files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ signals->old_files.rlim_max, signals->old_files.rlim_max });
	signals->supervisor =
		(struct sm_supervisor){ signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK), wants_stop, give_back };
	return signals->supervisor.fd < 0 ? sm_error_system(errno, "cannot watch for signals") : NULL;
}

void cli_signals_clear(struct cli_signals *signals)
{
	if (!signals->supervisor.wants_stop)
		return;
	wants_stop(&signals->supervisor, &(int){ 0 }); /* else a pending signal would end this process now */
	give_back(&signals->supervisor);
	sm_close_at(&signals->supervisor.fd);
}
