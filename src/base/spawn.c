#include "base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t start(const char *const *argv, const char *const *environment)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	pid_t child;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawn_file_actions_init(&actions);

	int failed = posix_spawnattr_setsigmask(&attributes, &none) ||
		     posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		failed = failed || posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	failed = failed ||
		 posix_spawnp(&child, argv[0], &actions, &attributes, (char *const *)argv, (char *const *)environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return failed ? 0 : child;
}

int sm_spawn_quietly(const char *const *argv, const char *const *environment, unsigned limit_ms)
{
	pid_t child = start(argv, environment), reaped = 0;
	int status = 0;

	if (!child)
		return -1;
	for (unsigned waited = 0; waited < limit_ms && !(reaped = waitpid(child, &status, WNOHANG)); waited++)
		usleep(1000);
	if (!reaped) {
		kill(child, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	}
	return reaped > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
