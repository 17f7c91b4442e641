#include "process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

/* With descriptor 2 closed, an output file could get that number, and the warnings with it. Each stand-in is opened in
 * the wrong direction, so that using it still fails. */
static void fill_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			(void)!open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

/* Unlike SIG_IGN, a handler does not outlive exec. */
static void let_the_write_fail(int signal)
{
	(void)signal;
}

static void explain_lost_page(int signal, siginfo_t *info, void *context)
{
	static const char message[] = "stackmeter: a file was cut short, or its disk failed, while it was being read\n";

	(void)context;
	if (info->si_code == BUS_ADRERR) {
		(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
		_exit(CLI_STATUS_FAILED);
	}
	sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	raise(signal);
}

void cli_process_prepare(void)
{
	struct sigaction inherited;

	fill_standard_descriptors();
	if (!sigaction(SIGXFSZ, NULL, &inherited) && inherited.sa_handler != SIG_IGN)
		sigaction(SIGXFSZ, &(struct sigaction){ .sa_handler = let_the_write_fail }, NULL);
	sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = explain_lost_page, .sa_flags = SA_SIGINFO }, NULL);
}

void cli_process_allow_many_files(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}
